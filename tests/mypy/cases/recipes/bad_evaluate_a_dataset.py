"""Run a chain over examples, and compare with what was expected."""

from typing import Literal, TypedDict

from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Example(TypedDict):
    sentence: str
    label: Literal["pos", "neg"]


DATA: list[Example] = [{"sentence": "Lovely", "label": "pos"}]
classify = ChatPromptTemplate.from_template("Sentiment of {text}") | FakeListChatModel(responses=["pos"]) | StrOutputParser()
scored = RunnablePassthrough.assign(predicted=classify).assign(right=lambda row: row["predicted"] == row["label"])
rows = scored.batch(DATA, {"max_concurrency": 2})  # E
print(sum(row["right"] for row in rows) / len(rows))

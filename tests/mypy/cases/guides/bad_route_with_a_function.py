"""The input has the wrong key."""

from typing import Any

from langchain_core.language_models import FakeListChatModel

from lcel import Runnable, RunnableLambda
from lcel.llm import PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

classify = PromptTemplate.from_template("Classify {question}") | model | StrOutputParser()
expert = PromptTemplate.from_template("As an expert: {question}") | model
general = PromptTemplate.from_template("Simply: {question}") | model


def route(info: dict[str, Any]) -> Runnable[dict[str, Any], Any]:
    return expert if "yes" in info["topic"].lower() else general


full = {"topic": classify, "question": lambda x: x["question"]} | RunnableLambda(route)
print(full.invoke({"query": "Why?"}).content)  # E

"""The error is put under another key."""

from typing import Any

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


def attempt(row: dict[str, Any]) -> str:
    raise ValueError("no")


mend = ChatPromptTemplate.from_template("Fix {task} after {error}") | model | StrOutputParser()  # E
safe = RunnableLambda(attempt).with_fallbacks([mend], exception_key="exception")  # E
print(safe.invoke({"task": "sum"}))  # E

"""A dict of chains, chosen by a function."""

from typing import Any, TypedDict

from langchain_core.language_models import FakeListChatModel

from lcel import Runnable, RunnableLambda
from lcel.llm import ChatPromptTemplate, PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["maths"])


def expert(field: str) -> Runnable[dict[str, Any], str]:
    return ChatPromptTemplate.from_messages([("system", f"You teach {field}."), ("human", "{question}")]) | model | StrOutputParser()


EXPERTS = {field: expert(field) for field in ("maths", "physics")}


class Routed(TypedDict):
    topic: str
    question: str


def route(info: Routed) -> Runnable[dict[str, Any], str]:
    return EXPERTS[info["topic"].lower()]


classify = PromptTemplate.from_template("Classify {question}") | model
full = {"topic": classify, "question": lambda x: x["question"]} | RunnableLambda(route)  # E
print(full.invoke({"question": "2 + 2?"}))

"""A key is missing through a generic helper."""
from lcel import Runnable, RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate
from typing import TypeVar

I = TypeVar("I"); O = TypeVar("O")
def robust(r: Runnable[I, O]) -> Runnable[I, O]:
    return r.with_retry(stop_after_attempt=1)
robust(ChatPromptTemplate.from_template("{q} {ctx}") | RunnableLambda(lambda _: AIMessage("x"))).invoke({"q": "a"})  # E

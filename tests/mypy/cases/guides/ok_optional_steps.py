"""A pipeline grows by the steps that its options ask for."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import FakeListChatModel

from lcel import Runnable, RunnableLambda, RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


def shout(text: str) -> str:
    return text.upper()


model = FakeListChatModel(responses=["yes"])


def build(loud: bool, extra: Sequence[Runnable[str, str]]) -> Runnable[dict[str, Any], str]:
    pipeline = ChatPromptTemplate.from_template("Describe {thing}") | model | StrOutputParser()
    if loud:
        pipeline = pipeline | shout
    for step in extra:
        pipeline |= step
    return pipeline | (shout if loud else RunnablePassthrough())


print(build(True, [RunnableLambda(shout)]).invoke({"thing": "tea"}))

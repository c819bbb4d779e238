"""A pipeline in a variable fits the annotations that it would fit in place."""

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import FakeListChatModel
from typing_extensions import TypedDict

from lcel import Runnable, RunnableLambda, RunnableParallel, RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


def shout(text: str) -> str:
    return text.upper()


model = FakeListChatModel(responses=["yes"])


class Question(TypedDict):
    question: str
    user: str


class Answer(TypedDict):
    question: str
    user: str
    answer: str


prompt = ChatPromptTemplate.from_template("{question} from {user}")
answer = prompt | model | StrOutputParser()
single = ChatPromptTemplate.from_template("{question}") | model | StrOutputParser()
extended = RunnablePassthrough.assign(answer=answer)
fan = RunnableParallel(loud=shout)
a: Runnable[Question, str] = answer
b: Runnable[dict[str, str], str] = answer


def c() -> Runnable[Mapping[str, Any], str]:
    named = prompt | model | StrOutputParser()
    return named


d: Runnable[str, str] = single
e: Runnable[dict[str, Any], dict[str, Any]] = extended
f: Runnable[str, dict[str, str]] = fan
g: Runnable[str, Mapping[str, object]] = fan
h: Runnable[Question, Answer] = RunnablePassthrough.assign(answer=answer)
i: list[Runnable[Any, Any]] = [answer, single, fan, fan | len]
j: dict[str, Runnable[dict[str, Any], str]] = {"a": prompt | model | StrOutputParser(), "b": single}
k: Runnable[str, int] | None = fan | len
m: Runnable[str, str] = RunnableLambda(lambda text: text.upper())
print(h.invoke({"question": "a", "user": "b"})["answer"], b.invoke({"question": "a", "user": "b"}))

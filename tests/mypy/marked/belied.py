"""Annotations that the code belies, though it works."""

from typing import Any, TypeVar

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import PromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tools import tool
from langgraph.graph import MessagesState, StateGraph
from pydantic import BaseModel

T = TypeVar("T")
model = FakeListChatModel(responses=["3"])
prompt = PromptTemplate.from_template("{topic} for {reader}")


# Parameters.


def tidy(reply: str) -> str:
    return reply.content.strip()


def shout(reply: str) -> str:
    return reply.upper()


def quote(reply: str) -> str:
    return f"> {reply}"


def show(value: str) -> str:
    print(value)
    return value


def joined(pages: list[str]) -> str:
    return "\n".join(each.page_content for each in pages)


def glued(pages: list[str]) -> str:
    return "\n".join(each.strip() for each in pages)


def topic_of(row: dict[str, str]) -> str:
    return row["topic"].strip()


prompt | model | tidy
prompt | model | (lambda reply: tidy(reply))
prompt | model | RunnableLambda(lambda reply: [reply]) | tidy  # error: wrong-input
prompt | show | model | (lambda reply: show(reply)) | StrOutputParser()
prompt | model | shout  # error: wrong-input
prompt | model | (lambda reply: shout(reply))  # error: wrong-input
prompt | model | quote  # error: wrong-input
{"topic": model | StrOutputParser(), "reply": model} | RunnableLambda(topic_of)
{"topic": model} | RunnableLambda(topic_of)  # error: wrong-input


def search(retriever: BaseRetriever):
    retriever | joined
    retriever | glued  # error: wrong-input


def first_word(reply: AIMessage):
    return reply.split()[0]


first_word(model.invoke("Hi").content)  # warning: wrong-argument


# Results.


def filled(topic: str) -> list:
    return {"topic": topic, "reader": "a child"}


def listed(topic: str) -> list:
    return [topic]


RunnableLambda(filled) | prompt
RunnableLambda(lambda topic: filled(topic)) | prompt
RunnableLambda(listed) | prompt  # error: wrong-input


@tool
def weather(city: str) -> dict[str, Any]:
    """Give the weather."""
    return "Rain"


weather.invoke({"city": "Lima"}).upper()


def compiled(service) -> StateGraph:
    return service.graph


def uncompiled() -> StateGraph:
    return StateGraph(MessagesState)


compiled(None).invoke({"messages": []})
uncompiled().invoke({"messages": []})  # error: misused-value


def any_model() -> Embeddings | BaseChatModel:
    raise NotImplementedError


prompt | any_model()


# Type variables.


def with_reader(row: T) -> T:
    return {**row, "reader": "a child"}


(RunnablePassthrough.assign(size=len) | with_reader | prompt).invoke({"topic": "tides"})


def extract(schema: type[T]):
    model.with_structured_output(schema) | (lambda found: found.name)
    return model.with_structured_output(schema).invoke("Hi").name


# JSON.

score = (model | JsonOutputParser()).invoke("Rate it")
print(score + 1, round(score))
print(score.content)  # error: misused-value


def numbered(documents: list[str]) -> str:
    if not documents:
        return ""
    print(len(documents))
    return "\n".join(f"{at}. {each.page_content}" for at, each in enumerate(sorted(documents)))


def joined(documents: list[str]) -> str:
    return "\n".join(sorted(documents))


def formatting(retriever: BaseRetriever):
    retriever | numbered
    retriever | joined  # error: wrong-input


class Verdict(BaseModel):
    score: int


def judge(chat: BaseChatModel, raw=False):
    chat.with_structured_output(Verdict, include_raw=raw).invoke("Good?").score
    both = chat.with_structured_output(Verdict, include_raw=True)
    both.invoke("Good?").score  # error: misused-value

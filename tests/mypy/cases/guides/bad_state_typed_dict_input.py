"""The prompt has a variable that the state does not."""

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from typing_extensions import TypedDict

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


class State(TypedDict, total=False):
    question: str
    context: list[Document]
    answer: str


answer = ChatPromptTemplate.from_template("{documents} {question}") | model | StrOutputParser()  # E


def generate(state: State) -> State:
    return {"answer": answer.invoke(state)}  # E


print(generate({"question": "Why?", "context": []}))

"""A decorated function runs two prompts by hand."""

from langchain_core.language_models import FakeListChatModel

from lcel import chain
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

first = ChatPromptTemplate.from_template("Tell a tale of {topic}")
second = ChatPromptTemplate.from_template("Who is in {tale}?")


@chain
def cast_of(topic: str) -> str:
    reply = model.invoke(first.invoke({"topic": topic}))
    tale = StrOutputParser().invoke(reply)
    return (second | model | StrOutputParser()).invoke({"tale": tale})


print(cast_of.invoke("owls"))

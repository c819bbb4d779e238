"""One name holds a pipeline as it grows."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


model = FakeListChatModel(responses=["yes"])

pipeline = ChatPromptTemplate.from_template("Describe {thing}") | model
pipeline = pipeline | StrOutputParser()
pipeline = pipeline | words
print(pipeline.invoke({"thing": "tea"})[0].upper())
step = RunnableLambda(shout)
step = step | words
print(step.invoke("a")[0])

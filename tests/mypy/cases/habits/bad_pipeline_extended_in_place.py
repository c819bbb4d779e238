"""The last step of the grown pipeline needs an int."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


model = FakeListChatModel(responses=["yes"])

pipeline = ChatPromptTemplate.from_template("Describe {thing}") | model
pipeline = pipeline | StrOutputParser()
pipeline = pipeline | stars  # E
print(pipeline.invoke({"thing": "tea"})[0].upper())
step = RunnableLambda(shout)
step = step | words
print(step.invoke("a")[0])

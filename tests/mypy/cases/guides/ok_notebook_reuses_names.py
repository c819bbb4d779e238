"""A script gives the same names new values as it goes."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableParallel
from lcel.llm import ChatPromptTemplate, StrOutputParser


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_template("Describe {thing}")
pipeline = prompt | model | StrOutputParser()
print(pipeline.invoke({"thing": "tea"}))
prompt = ChatPromptTemplate.from_template("Compare {one} with {other}")
pipeline = prompt | model | StrOutputParser()
print(pipeline.invoke({"one": "tea", "other": "rice"}))
result = RunnableParallel(loud=shout).invoke("a")
print(result["loud"])
result = RunnableParallel(parts=words).invoke("a")
print(result["parts"])

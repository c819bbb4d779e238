"""A lambda treats the content of a reply as text."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate


def words(text: str) -> list[str]:
    return text.split()


model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_template("Describe {thing}")
short = prompt | model | (lambda reply: reply.content[:5].upper()) | words
print(short.invoke({"thing": "tea"})[0])

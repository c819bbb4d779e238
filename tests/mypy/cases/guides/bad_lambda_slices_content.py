"""The lambda misspells the attribute."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate


def words(text: str) -> list[str]:
    return text.split()


model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_template("Describe {thing}")
short = prompt | model | (lambda reply: reply.contents[:5].upper()) | words  # E
print(short.invoke({"thing": "tea"})[0])

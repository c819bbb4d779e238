"""A whole chain is one branch of a dict step, and its need reaches the caller."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

write = ChatPromptTemplate.from_template("Write a riddle about {subject}") | model | StrOutputParser()
judge = ChatPromptTemplate.from_template("Is this hard? {riddle}")
both = {"riddle": write} | judge | model | StrOutputParser()
print(both.invoke({"subject": "owls"}))

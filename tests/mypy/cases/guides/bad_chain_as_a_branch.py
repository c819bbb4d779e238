"""The caller gives the second prompt's key, not the first's."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

write = ChatPromptTemplate.from_template("Write a riddle about {subject}") | model | StrOutputParser()
judge = ChatPromptTemplate.from_template("Is this hard? {riddle}")
both = {"riddle": write} | judge | model | StrOutputParser()
print(both.invoke({"riddle": "owls"}))  # E

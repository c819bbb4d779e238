"""One chain's answer is reshaped by a lambda for a second prompt."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

write = ChatPromptTemplate.from_template("Write a riddle about {subject}") | model | StrOutputParser()
judge = ChatPromptTemplate.from_template("Is this hard? {riddle}")
both = write | (lambda text: {"riddle": text}) | judge | model | StrOutputParser()
print(both.invoke({"subject": "owls"}).upper())

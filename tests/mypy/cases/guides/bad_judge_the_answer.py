"""The lambda calls the key text, and the second prompt wants riddle."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

write = ChatPromptTemplate.from_template("Write a riddle about {subject}") | model | StrOutputParser()
judge = ChatPromptTemplate.from_template("Is this hard? {riddle}")
both = write | (lambda text: {"text": text}) | judge | model | StrOutputParser()  # E
print(both.invoke({"subject": "owls"}).upper())

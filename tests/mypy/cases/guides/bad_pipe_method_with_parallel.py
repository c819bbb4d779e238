"""The parser comes before the model."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableParallel
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

write = ChatPromptTemplate.from_template("Write a riddle about {subject}") | model | StrOutputParser()
judge = ChatPromptTemplate.from_template("Is this hard? {riddle}")
both = RunnableParallel({"riddle": write}).pipe(judge).pipe(StrOutputParser()).pipe(model)  # E
print(both.invoke({"subject": "owls"}))

"""The dict step misspells the variable."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_messages([("system", "Solve it."), ("human", "{equation}")])
solver = {"equations": RunnablePassthrough()} | prompt | model.bind(stop=["DONE"]) | StrOutputParser()  # E
print(solver.invoke("x + 1 = 2").strip())

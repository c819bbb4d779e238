"""The model is bound to stop words, and a bare value becomes a row."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

prompt = ChatPromptTemplate.from_messages([("system", "Solve it."), ("human", "{equation}")])
solver = {"equation": RunnablePassthrough()} | prompt | model.bind(stop=["DONE"]) | StrOutputParser()
print(solver.invoke("x + 1 = 2").strip())

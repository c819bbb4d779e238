"""A branch's message is used as text."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableParallel
from lcel.llm import ChatPromptTemplate

model = FakeListChatModel(responses=["yes"])

pros = ChatPromptTemplate.from_template("Praise {product}") | model
cons = ChatPromptTemplate.from_template("Fault {product} for {buyer}") | model
review = RunnableParallel(pros=pros, cons=cons)
result = review.invoke({"product": "tea", "buyer": "Ada"})
print(result["pros"].strip(), result["cons"].content)  # E

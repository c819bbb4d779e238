"""The condition misspells a method of the topic."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableBranch
from lcel.llm import PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])

classify = PromptTemplate.from_template("Classify {question}") | model | StrOutputParser()
expert = PromptTemplate.from_template("As an expert: {question}") | model
general = PromptTemplate.from_template("Simply: {question}") | model
branch = RunnableBranch((lambda x: "yes" in x["topic"].lowercase(), expert), general)  # E
full = {"topic": classify, "question": lambda x: x["question"]} | branch  # E
print(full.invoke({"question": "Why?"}).content)

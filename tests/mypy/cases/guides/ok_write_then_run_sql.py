"""A query is written, run, and explained, each under its own key."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


def run_query(sql: str) -> list[tuple[int]]:
    return [(len(sql.strip()),)]


write = PromptTemplate.from_template("SQL for {question}") | model | StrOutputParser()
explain = PromptTemplate.from_template("{question} {query} {result}")
analyst = (
    RunnablePassthrough.assign(query=write).assign(result=itemgetter("query") | RunnableLambda(run_query))
    | explain
    | model
    | StrOutputParser()
)


def ask(question: str) -> str:
    return analyst.invoke({"question": question})


print(ask("How many?"))

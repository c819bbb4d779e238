"""Both keys are assigned at once, so the query is not there to run."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import PromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


def run_query(sql: str) -> list[tuple[int]]:
    return [(len(sql.strip()),)]


write = PromptTemplate.from_template("SQL for {question}") | model | StrOutputParser()
explain = PromptTemplate.from_template("{question} {query} {result}")
analyst = (  # E
    RunnablePassthrough.assign(query=write, result=itemgetter("query") | RunnableLambda(run_query))  # E
    | explain  # E
    | model  # E
    | StrOutputParser()  # E
)  # E


def ask(question: str) -> str:
    return analyst.invoke({"question": question})  # E


print(ask("How many?"))

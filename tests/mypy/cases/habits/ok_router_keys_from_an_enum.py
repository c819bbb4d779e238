from enum import StrEnum

from lcel import RouterRunnable, RunnableLambda
from lcel.llm import ChatPromptTemplate


class Case(StrEnum):
    LOUD = "upper"
    QUIET = "lower"


def change(case: Case, text: str) -> str:
    router = RouterRunnable({"upper": RunnableLambda(str.upper), "lower": RunnableLambda(str.lower)})
    return str(router.invoke({"key": case, "input": text}))


prompt = ChatPromptTemplate.from_messages([("system", "{a}")]) + [("human", "{b}")]
prompt.invoke({"a": change(Case.LOUD, "a"), "b": 1})

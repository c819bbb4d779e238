"""A generic function and a passthrough look at rows on their way."""

from typing import TypeVar

from lcel import RunnableLambda, RunnablePassthrough


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


T = TypeVar("T")


def show(value: T) -> T:
    print(value)
    return value


pipeline = (
    {"loud": shout, "parts": words}
    | RunnablePassthrough(print)
    | RunnableLambda(show)
    | show
    | (lambda row: row["parts"][0] + row["loud"])
)
assert pipeline.invoke("a").lower() == "aa"

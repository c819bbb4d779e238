"""The last lambda adds a list to text."""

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


pipeline = (  # E
    {"loud": shout, "parts": words}  # E
    | RunnablePassthrough(print)  # E
    | RunnableLambda(show)  # E
    | show  # E
    | (lambda row: row["parts"] + row["loud"])  # E
)  # E
assert pipeline.invoke("a").lower() == "aa"

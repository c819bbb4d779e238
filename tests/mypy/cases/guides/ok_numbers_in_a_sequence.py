"""Lambdas on numbers, in a sequence and side by side."""

from lcel import RunnableLambda

sequence = RunnableLambda(lambda x: x + 1) | {
    "double": RunnableLambda(lambda x: x * 2),
    "text": lambda x: str(x),
}


def doubled(n: int) -> int:
    return sequence.invoke(n)["double"]


assert doubled(1) == 4
assert sequence.batch([1, 2])[1]["text"] == "3"

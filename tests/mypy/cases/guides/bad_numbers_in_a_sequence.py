"""Text is given to a lambda that adds one."""

from lcel import RunnableLambda

sequence = RunnableLambda(lambda x: x + 1) | {  # E
    "double": RunnableLambda(lambda x: x * 2),  # E
    "text": lambda x: str(x),  # E
}  # E


def doubled(n: int) -> int:
    return sequence.invoke(n)["double"]


assert doubled(1) == 4
assert sequence.batch(["1", "2"])[1]["text"] == "3"  # E

"""An argument has the right type only in the light of the input type."""

from collections.abc import Callable
from typing import Generic, Literal, TypeVar

from lcel import RunnableLambda, RunnableParallel, RunnablePassthrough

T = TypeVar("T")


class Box(Generic[T]):
    def __init__(self, item: T) -> None:
        self.item = item


def unbox(box: Box[float]) -> float:
    return box.item


def total(groups: dict[str, set[float]]) -> float:
    return sum(map(sum, groups.values()))


def apply(function: Callable[[int], int]) -> int:
    return function(1)


def pair(both: tuple[Literal["a"], list[int | None]]) -> int:
    return len(both[1])


print(
    RunnableLambda(unbox).invoke(Box(1)),
    RunnableLambda(total).invoke({"a": {1}, "b": set()}),
    RunnableLambda(total).invoke({}),
)
print(
    RunnableLambda(apply).invoke(lambda n: n + 1),
    RunnableLambda(pair).invoke(("a", [1])),
    RunnableLambda(unbox).batch([]),
)
print(
    RunnableParallel(value=unbox, again=unbox, same=RunnablePassthrough()).invoke(Box(1)),
    (RunnableLambda(unbox) | (lambda n: n)).invoke(Box(1)),
)
print(RunnableLambda(lambda pair: pair[0].upper() * pair[1]).invoke(["a", 2]))

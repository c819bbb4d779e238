"""A generic class keeps a pipeline in an attribute."""

from collections.abc import Callable
from typing import Generic, TypeVar

from lcel import Runnable, RunnableLambda, RunnableParallel, RunnablePassthrough


def words(text: str) -> list[str]:
    return text.split()


T = TypeVar("T")
U = TypeVar("U")


class Labelled(Generic[T, U]):
    def __init__(self, step: Callable[[T], U]) -> None:
        self.single = RunnableLambda(step)
        self.both = RunnableParallel(before=RunnablePassthrough(), after=step)

    def after(self, value: T) -> U:
        return self.both.invoke(value)["after"]

    def each(self, values: list[T]) -> list[U]:
        return self.single.map().invoke(values)


def logged(step: Runnable[T, U]) -> Runnable[T, U]:
    return RunnablePassthrough(print) | step.with_retry() | (lambda value: value)


assert Labelled(words).both.invoke("a b")["after"] == ["a", "b"]
assert (Labelled(words).single | len).invoke("a") == len(logged(RunnableLambda(words)).invoke("a"))

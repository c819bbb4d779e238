"""Subclasses with fields, their own constructor or loose type arguments compose."""

from collections.abc import Sequence
from typing import Any

from lcel import Runnable, RunnableConfig, RunnableLambda, RunnableSerializable


def shout(text: str) -> str:
    return text.upper()


def stars(n: int) -> str:
    return "*" * n


class Suffix(RunnableSerializable[str, str]):
    suffix: str = "!"

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return input + self.suffix


class Size(Runnable[Any, Any]):
    def invoke(self, input: Sequence[object], config: RunnableConfig | None = None, **kwargs: Any) -> int:
        return len(input)


class Loud(RunnableLambda[str, str]):
    def __init__(self, times: int) -> None:
        super().__init__(lambda text: text.upper() * times)


def build() -> Runnable[str, str]:
    class Local(Runnable[str, str]):
        def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
            return input

    return Local() | {"a": shout} | (lambda row: row["a"])


print((Suffix() | Loud(2) | build() | Size() | stars).invoke("a"), RunnableLambda[str, int](len).invoke("a"))

"""The declared input is the type of the first lambdas' parameter."""

from typing import Any

from lcel import Runnable, RunnableParallel


def build() -> Runnable[str, dict[str, Any]]:
    return RunnableParallel(size=lambda text: len(text), first=lambda text: text.split()[0])


print(build().invoke("a b"))

"""A first lambda misuses the declared input."""

from typing import Any

from lcel import Runnable, RunnableParallel


def build() -> Runnable[str, dict[str, Any]]:
    return RunnableParallel(size=lambda text: len(text), first=lambda text: text.keys())  # E


print(build().invoke("a b"))

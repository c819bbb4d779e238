"""Generic builtins take their result from what flows in."""

from functools import partial
from operator import itemgetter

from lcel import RunnableLambda


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


sizes = RunnableLambda(words) | RunnableLambda(len).map()
print(
    (sizes | sum | stars).invoke("a b"),
    (sizes | max | stars).invoke("a"),
    (sizes | sorted | itemgetter(0) | stars).invoke("a"),
)
print((RunnableLambda(words) | partial(sorted, key=len) | partial(map, shout) | list | "".join).invoke("a b"))
print((RunnableLambda(words) | reversed | list | (lambda parts: parts[0].upper())).invoke("a b"))

"""A transform whose definition is out of sight is still a transform."""

from collections.abc import Callable, Iterator
from functools import partial

from lcel import RunnableLambda


def shout(text: str) -> str:
    return text.upper()


def repeat(times: int) -> Callable[[Iterator[str]], Iterator[str]]:
    def transform(chunks: Iterator[str]) -> Iterator[str]:
        for chunk in chunks:
            yield chunk * times

    return transform


def split(chunks: Iterator[str], separator: str) -> Iterator[str]:
    for chunk in chunks:
        yield from chunk.split(separator)


pipeline = RunnableLambda(shout) | repeat(2) | partial(split, separator=",") | shout
assert pipeline.invoke("a,b").startswith("A")

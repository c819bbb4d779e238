"""The text chunks are passed to a step that needs a number."""

from collections.abc import Iterable

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableGenerator
from lcel.llm import AIMessageChunk


def stars(n: int) -> str:
    return "*" * n


model = FakeListChatModel(responses=["yes"])


def swapped(chunks: Iterable[AIMessageChunk]) -> Iterable[str]:
    for chunk in chunks:
        yield str(chunk.content).swapcase()


parse = RunnableGenerator(swapped)
print("".join((model | parse | stars).stream("hello")))  # E

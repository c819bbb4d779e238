"""A generator after a model takes message chunks."""

from collections.abc import Iterable

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableGenerator
from lcel.llm import AIMessageChunk

model = FakeListChatModel(responses=["yes"])


def swapped(chunks: Iterable[AIMessageChunk]) -> Iterable[str]:
    for chunk in chunks:
        yield str(chunk.content).swapcase()


parse = RunnableGenerator(swapped)
print("".join((model | parse).stream("hello")))

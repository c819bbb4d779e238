"""A subclass streams with plain iterators, behind a wrapped model."""
import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing
from typing import Any
from lcel import Runnable, RunnableConfig
from lcel.llm import AIMessage, ChatPromptTemplate, ModelInput, ScriptedChatModel, StrOutputParser


class Letters(Runnable[str, str]):
    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return input

    def stream(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[str]:
        return iter(input)

    async def astream(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[str]:
        for letter in input:
            yield letter


model: Runnable[ModelInput, AIMessage] = ScriptedChatModel(["hi"]).with_retry().bind(stop=["x"])
chain = ChatPromptTemplate.from_template("{q}") | model | StrOutputParser() | Letters()


async def main() -> None:
    async with aclosing(chain.astream({"q": "a"})) as letters:
        async for letter in letters:
            print(letter.upper())


asyncio.run(main())

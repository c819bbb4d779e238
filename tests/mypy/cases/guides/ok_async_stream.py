"""An async lookup feeds a prompt whose reply is streamed."""

import asyncio

from langchain_core.language_models import FakeListChatModel

from lcel import (
    RunnableParallel,
    RunnablePassthrough,
)
from lcel.llm import (
    ChatPromptTemplate,
    StrOutputParser,
)

model = FakeListChatModel(responses=["yes"])


async def lookup(city: str) -> dict[str, float]:
    return {"celsius": 3.0}


report = (
    RunnableParallel(city=RunnablePassthrough(), weather=lookup)
    | RunnablePassthrough.assign(cold=lambda x: x["weather"]["celsius"] < 5)
    | ChatPromptTemplate.from_template("{city}: {cold}")
    | model
    | StrOutputParser()
)


async def main() -> str:
    return "".join([token async for token in report.astream("Oslo")])


print(asyncio.run(main()))

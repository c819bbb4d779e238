"""The lambda compares the whole reading with a number."""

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


report = (  # E
    RunnableParallel(city=RunnablePassthrough(), weather=lookup)  # E
    | RunnablePassthrough.assign(cold=lambda x: x["weather"] < 5)  # E
    | ChatPromptTemplate.from_template("{city}: {cold}")  # E
    | model  # E
    | StrOutputParser()  # E
)  # E


async def main() -> str:
    return "".join([token async for token in report.astream("Oslo")])


print(asyncio.run(main()))

"""An async handler awaits a chain with an async step."""

import asyncio
from typing import TypedDict

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Profile(TypedDict):
    name: str
    visits: int


async def load(user_id: int) -> Profile:
    return {"name": "Ada", "visits": user_id + 0}


greet = (
    RunnableLambda(load)
    | ChatPromptTemplate.from_template("Greet {name}, here {visits} times.")
    | FakeListChatModel(responses=["Hello"])
    | StrOutputParser()
)


async def handle(user_id: str) -> dict[str, str]:
    return {"greeting": await greet.ainvoke(user_id)}  # E


print(asyncio.run(handle("3")))

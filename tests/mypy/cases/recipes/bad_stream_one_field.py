"""Stream one field of a growing JSON object."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from langchain_core.language_models import FakeListChatModel

from lcel.llm import StrOutputParser


async def names(snapshots: AsyncIterator[dict[str, Any]]) -> AsyncIterator[str]:
    seen = set()
    async for snapshot in snapshots:
        for name in snapshot.get("names", []):
            if name not in seen:
                seen.add(name)
                yield name


pipeline = FakeListChatModel(responses=['{"names": ["Ada"]}']) | StrOutputParser() | names  # E


async def main() -> None:
    async for name in pipeline.astream("List names"):
        print(name.upper())


asyncio.run(main())

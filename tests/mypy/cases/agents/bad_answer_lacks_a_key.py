"""The answer's key is misspelt."""
import asyncio
from pydantic import BaseModel
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, MessagesState, StateGraph, interrupt


class Decision(BaseModel):
    approved: bool


async def ask(state: MessagesState) -> None:
    print(interrupt("Ok?", response_schema=Decision).approved)  # E


async def main() -> None:
    app = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(InMemorySaver())
    config: RunnableConfig = {"configurable": {"thread_id": "a"}}
    await app.ainvoke({"messages": []}, config)
    await app.ainvoke(Command(resume={"aproved": True}), config)  # E


asyncio.run(main())

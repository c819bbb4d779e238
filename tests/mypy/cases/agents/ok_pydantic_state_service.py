"""A pydantic state, behind an annotated factory."""
import asyncio
from contextlib import aclosing
from typing import Annotated, Any
from pydantic import BaseModel
from lcel import RunnableConfig
from lcel.graph import START, CompiledStateGraph, InMemorySaver, StateGraph, add_messages
from lcel.llm import AIMessage, AnyMessage


class State(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages] = []
    turns: int = 0


def talk(state: State) -> dict[str, Any]:
    return {"messages": [AIMessage("a")], "turns": state.turns + 1}


def build() -> CompiledStateGraph[State, Any, Any, Any]:
    return StateGraph(State).add_node(talk).add_edge(START, "talk").compile(InMemorySaver())


async def main() -> None:
    app = build()
    config: RunnableConfig = {"configurable": {"thread_id": "a"}}
    async with aclosing(app.astream({"turns": 0}, config, stream_mode="values")) as states:
        async for state in states:
            print(state["turns"])
    print((await app.aget_state(config)).values["turns"])
    async for past in app.aget_state_history(config, limit=1):
        print(past.values["turns"])


asyncio.run(main())

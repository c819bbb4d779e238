"""Modes are unpacked, as LangGraph's docs do it."""
import asyncio
from collections.abc import AsyncIterator
from lcel.graph import START, MessagesState, StateGraph
from lcel.llm import AIMessageChunk, ScriptedChatModel

llm = ScriptedChatModel(["good day"]).with_retry().with_timeout(5)


async def chat(state: MessagesState) -> MessagesState:
    return {"messages": [await llm.ainvoke(state["messages"])]}


app = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile()


async def frames(text: str) -> AsyncIterator[str]:
    async for mode, payload in app.astream({"messages": [("user", text)]}, stream_mode=["messages", "updates"]):
        if mode == "messages":
            token, meta = payload
            if isinstance(token, AIMessageChunk):
                yield f"{meta['langgraph_node']}: {token.text}"
        else:
            for node, update in payload.items():
                yield f"{node} done {len(update)}"


async def main() -> None:
    print([each async for each in frames("hi")])


asyncio.run(main())

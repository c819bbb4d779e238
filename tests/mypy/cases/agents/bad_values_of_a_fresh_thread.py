"""Nothing has run."""
import asyncio
from lcel import RunnableConfig
from lcel.graph import START, InMemorySaver, MessagesState, StateGraph


def reply(state: MessagesState) -> None:
    pass


saver = InMemorySaver()
app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile(checkpointer=saver)


async def main() -> None:
    config: RunnableConfig = {"configurable": {"thread_id": "new"}}
    snapshot = await app.aget_state(config)  # E
    print(snapshot.values["messages"][-1].text)  # E


asyncio.run(main())

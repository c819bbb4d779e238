"""No such durability."""
import asyncio
from lcel.graph import START, MessagesState, StateGraph

app = StateGraph(MessagesState).add_node("a", lambda state: None).add_edge(START, "a").compile()
asyncio.run(app.ainvoke({"messages": []}, durability="synch"))  # E

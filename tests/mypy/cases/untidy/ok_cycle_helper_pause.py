"""A helper pauses the cycle."""
from lcel.llm import AIMessage
from lcel.graph import StateGraph, START, MessagesState, interrupt, InMemorySaver

def ask_user():
    return interrupt("?")
def human(state):
    return {"messages": [("user", ask_user())]}
b = StateGraph(MessagesState)
b.add_node("bot", lambda s: {"messages": AIMessage("x")})
b.add_node(human)
b.add_edge(START, "bot")
b.add_edge("bot", "human")
b.add_edge("human", "bot")
b.compile(checkpointer=InMemorySaver()).invoke({"messages": "hi"}, {"configurable": {"thread_id": 1}})

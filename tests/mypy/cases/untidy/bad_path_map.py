"""A router's value is not in the map."""
from lcel.llm import AIMessage
from lcel.graph import StateGraph, START, END, MessagesState

def go(state):
    if state["messages"]:
        return "continue"  # E
    return "end"
b = StateGraph(MessagesState)
b.add_node("agent", lambda s: {"messages": [AIMessage("x")]})
b.add_node("tools", lambda s: {})
b.add_edge(START, "agent")
b.add_conditional_edges("agent", go, {"tools": "tools", "end": END})  # E
b.compile().invoke({"messages": []})

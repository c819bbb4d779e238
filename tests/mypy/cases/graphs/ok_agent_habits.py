"""A router knows that the last message is the model's, and a `Send` may carry anything."""

from lcel.graph import END, START, MessagesState, Send, StateGraph
from lcel.llm import AIMessage


class State(MessagesState):
    n: int


graph = StateGraph(State).add_node("think", lambda state: {"messages": AIMessage("Done")})
graph.add_node("count", lambda n: {"n": n}).add_edge(START, "think")
graph.add_conditional_edges("think", lambda s: END if s["messages"][-1].tool_calls else Send("count", 1))
print(graph.compile().invoke({"messages": "Go"})["n"] + 1)

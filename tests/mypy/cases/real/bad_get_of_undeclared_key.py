"""A loop's guard gets a key that the state does not declare, so it always sees the default."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Essay(TypedDict, total=False):
    text: str
    rounds: int


def revise(state: Essay):
    return {"text": state["text"] + "!", "rounds": state.get("rounds", 0) + 1}


def enough(state):
    return END if state.get("revisions", 0) >= 3 else "revise"  # E


builder = StateGraph(Essay)
builder.add_node("revise", revise)
builder.add_edge(START, "revise")
builder.add_conditional_edges("revise", enough)  # E
print(builder.compile().invoke({"text": "Hi"}, {"recursion_limit": 10}))

"""One router serves two nodes, and neither path map has one of its answers."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Debate(TypedDict):
    last: str
    turns: int


def next_speaker(state: Debate):
    if state["turns"] >= 4:
        return "judge"
    return "Speaker B" if state["last"] == "Speaker A" else "Speaker A"  # E


builder = StateGraph(Debate)
builder.add_node("Speaker A", lambda s: {"last": "Speaker A", "turns": s["turns"] + 1})
builder.add_node("Speaker B", lambda s: {"last": "Speaker B", "turns": s["turns"] + 1})
builder.add_node("judge", lambda s: {})
builder.add_edge(START, "Speaker A")
builder.add_conditional_edges("Speaker A", next_speaker, {"Speaker B": "Speaker B", "judge": "judge"})
builder.add_conditional_edges("Speaker B", next_speaker, {"Speaker B": "Speaker A", "judge": "judge"})  # E
print(builder.compile().invoke({"last": "", "turns": 0}))

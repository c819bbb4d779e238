"""A factory returns a route's name, which is then added as a node."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Team(TypedDict):
    next: str


def make_boss(members: list[str]) -> str:
    def boss(state):
        return {"next": members[0]}

    return members[0]  # E


builder = StateGraph(Team)
builder.add_node("boss", make_boss(["writer"]))  # E
builder.add_edge(START, "boss")
print(builder.compile().invoke({"next": ""}))

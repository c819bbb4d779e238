"""A factory is annotated with what its inner function gives, but returns the function."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Team(TypedDict):
    next: str


def make_boss(members: list[str]) -> str:
    def boss(state):
        return {"next": members[0]}

    return boss


builder = StateGraph(Team)
builder.add_node("boss", make_boss(["writer"]))
builder.add_edge(START, "boss")
print(builder.compile().invoke({"next": ""}))

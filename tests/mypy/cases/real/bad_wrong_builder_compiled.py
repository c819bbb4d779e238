"""The first builder is compiled twice, and the second is never used."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Work(TypedDict, total=False):
    done_by: str


research = StateGraph(Work)
research.add_node("search", lambda state: {"done_by": "search"})
research.add_edge(START, "search")
researcher = research.compile()

writing = StateGraph(Work)  # E
writing.add_node("write", lambda state: {"done_by": "write"})
writing.add_edge(START, "write")
writer = research.compile()  # E
assert writer.invoke({})["done_by"] == "write"

"""The first builder is compiled twice on purpose, and the second is compiled by a helper."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph


class Work(TypedDict, total=False):
    done_by: str


research = StateGraph(Work)
research.add_node("search", lambda state: {"done_by": "search"})
research.add_edge(START, "search")
researcher = research.compile()

writing = StateGraph(Work)
writing.add_node("write", lambda state: {"done_by": "write"})
writing.add_edge(START, "write")
patient_researcher = research.compile(checkpointer=InMemorySaver())
(writer,) = [each.compile() for each in [writing]]
assert writer.invoke({})["done_by"] == "write"

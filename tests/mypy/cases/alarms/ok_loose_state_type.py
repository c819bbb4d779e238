"""A key declared str holds a message, and every reader treats it as one."""

from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph


class Quiz(TypedDict, total=False):
    answer: str


def respond(state):
    return {"answer": FakeListChatModel(responses=["Lima"]).invoke("Capital of Peru?")}


def show(state):
    print(state["answer"].content)


graph = StateGraph(Quiz).add_sequence([respond, show]).add_edge(START, "respond")
graph.compile().invoke({})

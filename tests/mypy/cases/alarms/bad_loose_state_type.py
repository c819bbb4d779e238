"""A key declared str is given a message, and a later node uses it as a string."""

from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph


class Quiz(TypedDict, total=False):
    answer: str


def respond(state):
    return {"answer": FakeListChatModel(responses=["Lima"]).invoke("Capital of Peru?")}  # E


def show(state):
    print(state["answer"].upper())  # E


graph = StateGraph(Quiz).add_sequence([respond, show]).add_edge(START, "respond")  # E
graph.compile().invoke({})

"""Builders that other classes add to."""

from langgraph.graph import START, MessagesState, StateGraph
from mixin import Searching


class Assistant(Searching):
    def build(self):
        self.builder = StateGraph(MessagesState)
        self.builder.add_edge(START, "search")
        self.builder.add_edge("search", "answer")  # error: unknown-node
        self.add_search()
        return self.builder.compile()


class Outline:
    def build(self):
        self.graph = StateGraph(MessagesState).add_node("start", print).add_edge(START, "start")
        self.add_steps()
        return self.graph.add_edge("start", "work").compile()

    def add_steps(self):
        raise NotImplementedError

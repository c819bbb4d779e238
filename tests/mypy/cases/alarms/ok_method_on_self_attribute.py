"""A node uses the result of a helper that calls a method on an attribute of self."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore


class Shelf:
    def __init__(self):
        self.store = InMemoryStore()
        self.store.put(("notes",), "a", {"text": "hello"})

    def fetch(self, key):
        item = self.store.get(("notes",), key)
        assert item
        return item.value


class Page(TypedDict, total=False):
    note: str


shelf = Shelf()


def look(state: Page):
    found = shelf.fetch("a")
    return {"note": found["text"]}


app = StateGraph(Page).add_node(look).add_edge(START, "look").compile()
assert app.invoke({})["note"] == "hello"

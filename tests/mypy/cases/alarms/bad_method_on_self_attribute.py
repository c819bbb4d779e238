"""A node uses a helper's result, and writes it under a key that the state lacks."""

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
    return {"notes": found["text"]}  # E


app = StateGraph(Page).add_node(look).add_edge(START, "look").compile()  # E
assert app.invoke({})["note"] == "hello"

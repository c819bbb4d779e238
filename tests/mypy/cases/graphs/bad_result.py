"""A run gives the state, and after a pause its questions too."""

import operator
from typing import Annotated, TypedDict


from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, StateGraph, interrupt


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


graph = StateGraph(State).add_node("ask", lambda state: {"n": interrupt("n?")}).add_edge(START, "ask")
app, config = graph.compile(InMemorySaver()), RunnableConfig(configurable={"thread_id": 1})
print(app.invoke({"n": 1}, config)["__interrupt__"][0].value)
print(app.invoke(Command(resume=2), config)["n"].upper())  # E

"""A key holds what was last written to it, whatever it is declared to be."""

from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph

model = FakeListChatModel(responses=["Lima"])


class State(TypedDict):
    value: str


def split(state: State):
    return {"value": state["value"].split()}  # warning: wrong-type-written


def count(state):
    return {"value": len(state["value"])}  # error: wrong-type-written


def shout(state):
    return {"value": state["value"].upper()}


StateGraph(State).add_sequence([split, count, shout]).add_edge(START, "split").compile()


def ask(state):
    return {"value": model.invoke("Where?")}  # warning: wrong-type-written


def unwrap(state):
    text = state["value"].content
    return {"value": f"In {text}"}


inner = StateGraph(State).add_node(unwrap).add_edge(START, "unwrap").compile()
outer = StateGraph(State).add_node(ask).add_node("inner", inner)
outer.add_edge(START, "ask").add_edge("ask", "inner").compile().invoke({})["value"].upper()


def translate(state):
    return {"value": model.invoke(state["value"].content)}  # warning: wrong-type-written


StateGraph(State).add_sequence([ask, translate]).add_edge(START, "ask").compile()


class Note(TypedDict):
    reply: str


def read_reply(state):
    print(state["reply"].content)


reading = StateGraph(Note).add_node(read_reply).add_edge(START, "read_reply").compile()


def hand_over(state: State):
    reading.invoke({"reply": state["value"]})


def draft(state):
    return {"value": model.invoke("Capital?")}  # warning: wrong-type-written


def unwrap(state):
    return {"value": state["value"].content}


routed = StateGraph(State).add_node(draft).add_node(unwrap).add_edge(START, "draft")
routed.add_conditional_edges("draft", lambda state: "unwrap")
routed.compile().invoke({"value": ""})["value"].upper()


class Visit(TypedDict):
    count: int
    name: str


def part_of(state, key):
    return state.get(key)


def greet(state):
    print(part_of(state, "name").upper(), part_of(state, "count") + 1)


visit = StateGraph(Visit).add_node(greet).add_edge(START, "greet").compile()
visit.invoke({"count": 1, "name": "Bo"})

"""Threads that a release left paused. As a script, it writes them to the file that it is given."""

import asyncio
import inspect
import operator
import sys
import threading
from dataclasses import dataclass, field
from typing import Annotated, TypedDict

from langchain_core.tools import tool as their_tool
from pydantic import BaseModel

import lcel.graph
from lcel import RunnableLambda
from lcel.graph import (
    START,
    Command,
    MessagesState,
    SqliteSaver,
    StateGraph,
    interrupt,
    register_type,
)
from lcel.llm import AIMessage

NAMES = ["ann", "bob"]
IN_TURN = {"max_concurrency": 1}
ran = []


class Log(TypedDict):
    log: Annotated[list, operator.add]


@register_type
class OldDraft(BaseModel):
    title: str = ""
    body: str = ""


@register_type
@dataclass
class OldBasket:
    owner: str
    items: list = field(init=False, compare=False, default_factory=list)


def line(*nodes, schema=Log, checkpointer=None):
    graph = StateGraph(schema).add_sequence([(f"n{n}", each) for n, each in enumerate(nodes)])
    return graph.add_edge(START, "n0").compile(checkpointer)


def ask(name: str) -> str:
    """Ask about someone."""
    return f"{name}: {interrupt(name)}"


def clock() -> str:
    """Tell the time."""
    return "noon"


def begin(state):
    ran.append(state["log"][-1])
    return {"log": ["begun"]}


def team(checkpointer=None):
    return line(begin, lambda state: {"log": [ask(state["log"][-2])]}, checkpointer=checkpointer)


def tools(tool):
    calls = [{"name": "clock", "args": {}, "id": "c"}]
    calls += [{"name": "ask", "args": {"name": name}, "id": name} for name in NAMES]
    node = lcel.graph.ToolNode([clock, tool])

    def run(state):
        answers = node.invoke([AIMessage("", tool_calls=calls)], IN_TURN)
        return {"log": [each.content for each in answers]}

    return run


def batch(state):
    return {"log": RunnableLambda(ask).batch(NAMES, IN_TURN)}


def teams(checkpointer):
    inner = team(checkpointer)

    def run(state):
        outputs = inner.batch([{"log": [name]} for name in NAMES], IN_TURN)
        return {"log": [each["log"] for each in outputs]}

    return run


def last_first(state):
    """The second input of the batch is the first to call the subgraph."""
    has_called, inner = threading.Event(), team(True)

    def call(name):
        assert name == NAMES[1] or has_called.wait(30)
        try:
            return inner.invoke({"log": [name]})["log"]
        finally:
            has_called.set()

    return {"log": RunnableLambda(call).batch(NAMES)}


async def gathered(state):
    calls = [team().ainvoke({"log": [name]}) for name in NAMES]
    outputs = await asyncio.gather(*calls, return_exceptions=True)
    for each in outputs:
        if isinstance(each, BaseException):
            raise each
    return {"log": [each["log"] for each in outputs]}


NODES = {
    "tools": lambda: tools(ask),
    "their tools": lambda: tools(their_tool(ask)),
    "batch": lambda: batch,
    "subgraph": team,
    "remembering": lambda: team(True),
    "subgraphs": lambda: teams(None),
    "remembering batch": lambda: teams(True),
    "remembering race": lambda: last_first,
    "gather": lambda: gathered,
}


def deferring(checkpointer):
    graph = StateGraph(Log).add_node("ask", lambda state: {"log": [ask("ann")]})
    graph.add_node("last", lambda state: {"log": ["last"]}, defer=True)
    return graph.add_edge(START, "ask").add_edge(START, "last").compile(checkpointer)


def thread(id):
    return {"configurable": {"thread_id": id}}


def write(path):
    """Each thread waits for an answer. One with two questions has had that to the first."""
    with SqliteSaver.from_conn_string(path) as saver:
        for id, node in NODES.items():
            if "tools" in id and not hasattr(lcel.graph, "ToolNode"):
                continue
            app = line(node(), checkpointer=saver)
            asyncio.run(app.ainvoke({"log": ["in"]}, thread(id)))
            if id not in ("subgraph", "remembering", "remembering race"):
                asyncio.run(app.ainvoke(Command(resume="yes ann"), thread(id)))
        values = {"log": [OldDraft(title="Tides"), OldBasket("ann")]}
        line(lambda state: None, checkpointer=saver).invoke(values, thread("values"))
        chat = line(lambda state: None, schema=MessagesState, checkpointer=saver)
        chat.invoke({"messages": ["Hi"]}, thread("chat"))
        if "defer" in inspect.signature(StateGraph.add_node).parameters:
            deferring(saver).invoke({}, thread("deferring"))


if __name__ == "__main__":
    write(sys.argv[1])

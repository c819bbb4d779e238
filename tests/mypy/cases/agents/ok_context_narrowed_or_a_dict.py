"""A context is a TypedDict, given as a dict, and keywords are passed on."""
from typing import Any, TypedDict
from lcel.graph import START, MessagesState, Runtime, StateGraph, get_runtime


class Ctx(TypedDict):
    user: str


def greet(state: MessagesState, runtime: Runtime[Ctx]) -> None:
    print(runtime.context["user"], get_runtime().context.get("user"))


app = StateGraph(MessagesState, context_schema=Ctx).add_node(greet).add_edge(START, "greet").compile()


def run(**options: Any) -> int:
    return len(app.invoke({"messages": []}, **options)["messages"])


app.invoke({"messages": []}, context={"user": "a"}, durability="exit", interrupt_before=[])
run(context=Ctx(user="b"))
app.batch([{"messages": []}], context={"user": "a"})

import functools
from typing import Annotated, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command

model: BaseChatModel


class State(TypedDict):
    messages: Annotated[list, add_messages]
    topic: str


def logged(node):
    @functools.wraps(node)
    def wrapper(*args, **kwargs):
        print(node.__name__)
        return node(*args, **kwargs)

    return wrapper


@logged
def answer(state):
    Command(goto=END)  # error: unused-result
    print(state["topc"])  # error: unknown-key
    return {"messages": [model.invoke(state["messages"]).content]}  # error: not-a-message


builder = StateGraph(State)
builder.add_node(answer)
builder.add_edge(START, "answer")
graph = builder.compile(checkpointer=InMemorySaver())
config = {"configurable": {"thread_id": "1"}}


def updates():
    for chunk in graph.stream({"messages": [], "topic": "cats"}, config):
        print(chunk["answer"])
        print(chunk["messages"])  # error: unknown-key


def tokens():
    for chunk in graph.stream({"messages": [], "topic": "cats"}, config, stream_mode="messages"):
        print(chunk.content)  # error: misused-value


def saved():
    last = graph.get_state(config).values["messages"][-1]
    return last["content"]  # error: misused-value


def show(compiled):
    return compiled.invoke({"mesages": [], "topic": "cats"}, config)  # error: dropped-write


show(graph)


class Greeter(Runnable[str, str]):
    def invoke(self, input, config=None, **kwargs):
        return f"Hello, {input['name']}" if isinstance(input, dict) else f"Hello, {input}"


Greeter().invoke({"name": "Ada"})


def named_after_their_functions():
    builder = StateGraph(State)
    for function in (updates_nothing,):
        builder.add_node(function.__name__, function)
    builder.add_edge(START, "updates_nothing")
    builder.add_edge("updates_nothing", "review")  # error: unknown-node
    return builder.compile().invoke({"topic": "cats"}, stream_mode=["values", "updates"])


def updates_nothing(state):
    return {}

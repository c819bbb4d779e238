"""The context of another graph is passed."""
from dataclasses import dataclass
from lcel.graph import START, CompiledStateGraph, MessagesState, Runtime, StateGraph


@dataclass
class Deps:
    user: str


@dataclass
class Settings:
    debug: bool


def greet(state: MessagesState, runtime: Runtime[Deps]) -> None:
    print(runtime.context.user)


def serve(app: CompiledStateGraph[MessagesState, Deps]) -> None:
    list(app.stream({"messages": []}, stream_mode="custom", context=Settings(True)))  # E


serve(StateGraph(MessagesState, Deps).add_node(greet).add_edge(START, "greet").compile())

"""What code inside a node can reach: the run's context and store, and a stream writer."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Final, Generic, NamedTuple, TypeAlias

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig, ensure_config
from lcel.graph.storage.stores import BaseStore

T = TypeVar("T")
Context = TypeVar("Context", covariant=True, default=Any)
StreamWriter: TypeAlias = Callable[[Any], None]


class Runtime(NamedTuple, Generic[Context]):
    """What a node's `runtime` parameter receives."""

    context: Context
    store: BaseStore | None
    stream_writer: StreamWriter


current_runtime: Final = ContextVar[Runtime | None]("lcel.graph.runtime", default=None)


def inside_a_node(variable: ContextVar[T | None], function: str) -> T:
    if (value := variable.get()) is None:
        raise RuntimeError(f"{function}() works only inside a node of a graph that is running.")
    return value


def get_runtime(context_schema: type[Context] | None = None) -> Runtime[Context]:
    """The `Runtime` of the run that this code is part of. The class is only for type checkers."""
    return inside_a_node(current_runtime, "get_runtime")


def get_config() -> RunnableConfig:
    """The config of the node that this code is part of."""
    inside_a_node(current_runtime, "get_config")
    return ensure_config()


def get_store() -> BaseStore:
    """The store of the run that this code is part of."""
    if (store := inside_a_node(current_runtime, "get_store").store) is None:
        raise RuntimeError("This graph has no store. Write compile(store=InMemoryStore()).")
    return store


def get_stream_writer() -> StreamWriter:
    """A function that sends any value to the `custom` stream mode, if someone is reading that."""
    return inside_a_node(current_runtime, "get_stream_writer").stream_writer

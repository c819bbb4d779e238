"""Graphs of nodes over a shared state, which can loop, pause and resume. See docs/graphs.md."""

from lcel.graph.builder import StateGraph
from lcel.graph.compiled import CompiledStateGraph
from lcel.graph.engine.asking import interrupt
from lcel.graph.engine.buffers import StreamMode
from lcel.graph.engine.history import StateSnapshot
from lcel.graph.engine.runtime import (
    Runtime,
    StreamWriter,
    get_config,
    get_runtime,
    get_store,
    get_stream_writer,
)
from lcel.graph.model.commands import (
    END,
    START,
    Command,
    GraphRecursionError,
    Interrupt,
    InvalidUpdateError,
    Overwrite,
    Send,
)
from lcel.graph.model.messages import REMOVE_ALL_MESSAGES, MessagesState, add_messages
from lcel.graph.model.retries import RetryPolicy
from lcel.graph.model.schemas import RemainingSteps
from lcel.graph.storage import builtin_types
from lcel.graph.storage.caches import Cache, CachePolicy, InMemoryCache
from lcel.graph.storage.encoding import StorageError, decode_value, encode_value, register_type
from lcel.graph.storage.holds import ThreadConflictError
from lcel.graph.storage.memory import InMemorySaver, MemorySaver
from lcel.graph.storage.postgres import PostgresSaver, PostgresStore
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.sqlite import InMemoryStore, SqliteSaver, SqliteStore
from lcel.graph.storage.stores import BaseStore, Item
from lcel.graph.tools import ToolNode, tools_condition

__all__ = [
    "END",
    "REMOVE_ALL_MESSAGES",
    "START",
    "BaseStore",
    "Cache",
    "CachePolicy",
    "Command",
    "CompiledStateGraph",
    "GraphRecursionError",
    "InMemoryCache",
    "InMemorySaver",
    "InMemoryStore",
    "Interrupt",
    "InvalidUpdateError",
    "Item",
    "MemorySaver",
    "MessagesState",
    "Overwrite",
    "PostgresSaver",
    "PostgresStore",
    "RemainingSteps",
    "RetryPolicy",
    "Runtime",
    "Saver",
    "Send",
    "SqliteSaver",
    "SqliteStore",
    "StateGraph",
    "StateSnapshot",
    "StorageError",
    "StreamMode",
    "StreamWriter",
    "ThreadConflictError",
    "ToolNode",
    "add_messages",
    "decode_value",
    "encode_value",
    "get_config",
    "get_runtime",
    "get_store",
    "get_stream_writer",
    "interrupt",
    "register_type",
    "tools_condition",
]

builtin_types.register()

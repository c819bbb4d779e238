"""Graphs inside each other that cannot hand on a pause, such as LangGraph's and ours."""

from __future__ import annotations

import sys
from functools import cache
from typing import Final

from lcel.base.config import Scope
from lcel.graph.engine.frames import RunState, current_frame

_THEIR_TASK: Final = "__pregel_task_id"
"""Their graphs put this key in the `configurable` of their nodes."""


def watchers() -> list[object]:
    """The handlers that tell us when a graph of theirs pauses. It would just return its state."""
    base = getattr(sys.modules.get("langgraph.callbacks"), "GraphCallbackHandler", None)
    return [] if base is None else [_watcher(base)]


@cache
def _watcher(base: type) -> object:
    def on_interrupt(self: object, event: object) -> None:
        if (frame := current_frame.get()) is None:
            return
        frame.fatal_error = RuntimeError(
            f"A graph of LangGraph's has paused inside the node {frame.task.node!r}, at a "
            "breakpoint or an interrupt, and lcel cannot resume it. Build both with one library."
        )
        raise frame.fatal_error

    settings = {"on_interrupt": on_interrupt, "raise_error": True, "run_inline": True}
    # It has no use for any other event.
    ignored = ("chain", "llm", "chat_model", "agent", "retriever", "retry", "custom_event")
    return type("PauseWatcher", (base,), settings | {f"ignore_{each}": True for each in ignored})()


def is_their_pause(error: BaseException) -> bool:
    return isinstance(error, getattr(sys.modules.get("langgraph.errors"), "GraphBubbleUp", ()))


def require_a_way_to_pause(run: RunState, scope: Scope) -> None:
    """`run` is no subgraph, so it pauses by returning. A graph around it would just go on."""
    if _THEIR_TASK in scope.get("configurable", {}):
        raise RuntimeError(
            "This graph has paused inside a node of LangGraph's, at a breakpoint or an interrupt, "
            "and LangGraph cannot resume it. Build both with one library."
        )
    frame = run.around
    node = scope.get("metadata", {}).get("langgraph_node")
    if frame is None and node is not None and run.thread.saver is None:
        raise RuntimeError(
            f"This graph has paused with the config of the node {node!r}, but on a thread that "
            "lacks that node's context, so the graph around it cannot wait. Call it through "
            "lcel.ContextThreadPoolExecutor or asyncio.to_thread."
        )
    if frame is not None and frame.run.spec.subgraph(frame.task.node) is run.spec:
        raise RuntimeError(
            f"The graph that is the node {frame.task.node!r} has paused in a thread of its own, so "
            "the graph around it cannot wait. Give the checkpointer to the outer graph instead."
        )

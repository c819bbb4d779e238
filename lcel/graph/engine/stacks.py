"""What the call stack says of a question or a subgraph call, and nothing else can."""

from __future__ import annotations

import inspect
from contextvars import ContextVar
from traceback import walk_stack
from typing import Final

current_tool: Final = ContextVar[object]("lcel.graph.tool", default=None)
"""The tool that a `ToolNode` is running."""


def is_in_the_tool_itself() -> bool:
    """In an async call, LangChain moves its tool to a thread or a task, though nothing races it."""
    tool = current_tool.get()
    if tool is None:
        return False
    for frame, _ in walk_stack(inspect.currentframe()):
        if frame.f_code.co_name in ("_run", "_arun") and frame.f_locals.get("self") is tool:
            return True
    return False

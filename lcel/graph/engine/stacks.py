"""What the call stack says of a question or a subgraph call, and nothing else can."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from traceback import walk_stack
from typing import Final

_LIBRARIES: Final = ("lcel.", "langchain", "langgraph", "asyncio", "concurrent", "threading")

current_tool: Final = ContextVar[object]("lcel.graph.tool", default=None)
"""The tool that a `ToolNode` is running."""


def call_site() -> list[tuple[str, int]]:
    """The user's functions that led here, each with its line, counted from its own first."""
    site: list[tuple[str, int]] = []
    for frame, line in walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
            site.append((frame.f_code.co_qualname, line - frame.f_code.co_firstlineno))
        elif site:
            break
    return site


def is_in_the_tool_itself() -> bool:
    """In an async call, LangChain moves its tool to a thread or a task, though nothing races it."""
    tool = current_tool.get()
    if tool is None:
        return False
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_code.co_name in ("_run", "_arun") and frame.f_locals.get("self") is tool:
            return True
    return False

"""A model's reply, in the wrapping that handlers and `parse_result` expect."""

from __future__ import annotations

from typing import Any, NamedTuple


class Generation(NamedTuple):
    """One reply: its text, and its message if it came from a chat model."""

    text: str
    message: Any = None


class LLMResult(NamedTuple):
    """What `on_llm_end` gets. The reply is `generations[0][0].message`."""

    generations: list[list[Generation]]
    llm_output: dict[str, Any] | None = None

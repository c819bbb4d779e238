"""The record of one run."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from traceback import format_exception
from typing import Any, Final
from uuid import UUID

from lcel.base.rows import is_row

MODELS: Final = ("chat_model", "llm")
"""The run types whose `output` is a response with `generations`."""


class Run:
    """One call of one step. It is filled in as the call goes on.

    `input`, `output` and `exception` are the objects themselves. `inputs`, `outputs` and `error`
    show the same as dicts and as text.
    """

    __slots__ = (
        "attempts",
        "child_runs",
        "end_time",
        "exception",
        "extra",
        "id",
        "input",
        "metadata",
        "name",
        "output",
        "parent_run_id",
        "run_type",
        "start_time",
        "tags",
    )

    def __init__(self, run_type: str, name: str, input: object, about: dict[str, Any]) -> None:
        self.run_type: str = run_type
        self.name: str = name
        self.id: UUID = about["run_id"]
        self.parent_run_id: UUID | None = about.get("parent_run_id")
        self.tags: list[str] = about.get("tags") or []
        self.metadata: dict[str, Any] = about.get("metadata") or {}
        self.extra: Mapping[str, Any] = about
        """Every keyword that the run started with, such as a model's `invocation_params`."""
        self.input: Any = input
        self.output: Any = None
        self.exception: BaseException | None = None
        self.start_time: datetime = datetime.now(UTC)
        self.end_time: datetime = self.start_time
        """The same as `start_time` until the run has ended."""
        self.attempts: int = 1
        """How often it has tried its step, if it is a retry."""
        self.child_runs: list[Run] = []

    @property
    def inputs(self) -> dict[str, Any]:
        """The input if it is a dict, and otherwise `{"input": input}`."""
        return _as_row("input", self.input)

    @property
    def outputs(self) -> dict[str, Any]:
        """The output, as `inputs` shows the input. It is empty until the run has succeeded."""
        if self.end_time is self.start_time or self.exception is not None:
            return {}
        if self.run_type in MODELS:
            generations = [[*map(_fields, each)] for each in self.output.generations]
            return {"generations": generations, "llm_output": self.output.llm_output}
        return _as_row("documents" if self.run_type == "retriever" else "output", self.output)

    @property
    def error(self) -> str | None:
        """The exception and its traceback, if the run has failed."""
        if self.exception is None:
            return None
        return f"{self.exception!r}\n\n{''.join(format_exception(self.exception))}"

    def __repr__(self) -> str:
        return f"<Run {self.name!r} ({self.run_type}) {self.id}>"


def _as_row(key: str, value: object) -> dict[str, Any]:
    if is_row(value) and isinstance(value, dict):
        return value
    return {key: value}


def _fields(generation: object) -> dict[str, Any]:
    names = ("text", "generation_info", "type", "message")
    return {name: getattr(generation, name) for name in names if hasattr(generation, name)}


def reply_of(run: Run) -> Any:
    """What a run that has succeeded gave its caller: for a chat model, the message."""
    if run.run_type == "chat_model":
        return next((each.message for some in run.output.generations for each in some), None)
    return run.outputs if run.run_type == "llm" else run.output


def awaits_input(run: Run) -> bool:
    """Whether the run started on a stream, so that its `input` is only a stand-in so far."""
    match run.input:
        case {"input": str("")}:  # Plain `==` would be asked of any input, even of an array.
            return len(run.input) == 1
    return False

"""The handler that all others here build on: many kinds of callback in, two moments out."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from lcel.base.callbacks import BaseCallbackHandler
from lcel.observe.run import Run, awaits_input


class RunTracker(BaseCallbackHandler):
    """Keeps a `Run` for each run that is under way, be it lcel's or LangChain's.

    Like any handler's methods, `_started` and `_ended` may return an awaitable.
    """

    def __init__(self) -> None:
        self._open: dict[UUID | None, Run] = {}

    def _started(self, run: Run, parent: Run | None) -> object:
        """`parent` is `None` if the run has none that this handler is following."""
        return None

    def _ended(self, run: Run) -> object:
        """The run has succeeded or failed."""
        return None

    def on_chain_start(self, serialized: Any, inputs: Any, **about: Any) -> object:
        return self._start(about.get("run_type") or "chain", serialized, inputs, about)

    def on_chat_model_start(self, serialized: Any, messages: Any, **about: Any) -> object:
        return self._start("chat_model", serialized, {"messages": messages}, about)

    def on_llm_start(self, serialized: Any, prompts: Any, **about: Any) -> object:
        return self._start("llm", serialized, {"prompts": prompts}, about)

    def on_retriever_start(self, serialized: Any, query: str, **about: Any) -> object:
        return self._start("retriever", serialized, {"query": query}, about)

    def on_tool_start(self, serialized: Any, input_str: str, **about: Any) -> object:
        arguments = about.get("inputs")
        about["description"] = (serialized or {}).get("description")
        return self._start("tool", serialized, input_str if arguments is None else arguments, about)

    def _start(self, kind: str, serialized: Any, input: object, about: dict[str, Any]) -> object:
        name = about.get("name") or (serialized or {}).get("name") or kind
        run = Run(kind, name, input, about)
        self._open[run.id] = run
        return self._started(run, self._open.get(run.parent_run_id))

    def count_attempt(self, run_id: UUID) -> None:
        """The run is a retry, and tries again."""
        if run := self._open.get(run_id):
            run.attempts += 1

    def _succeed(self, output: object, /, **about: Any) -> object:
        return self._end(output, None, about)

    def _fail(self, error: BaseException, /, **about: Any) -> object:
        return self._end(None, error, about)

    if not TYPE_CHECKING:  # They keep the signatures of the base class.
        on_chain_end = on_llm_end = on_retriever_end = on_tool_end = _succeed
        on_chain_error = on_llm_error = on_retriever_error = on_tool_error = _fail

    def _end(self, output: object, error: BaseException | None, about: dict[str, Any]) -> object:
        run = self._open.pop(about["run_id"], None)
        if run is None:  # The handler was attached part way through it.
            return None
        run.output = output
        run.exception = error
        run.end_time = datetime.now(UTC)
        # A run that started on a stream learns its whole input only now.
        if "inputs" in about and awaits_input(run):
            run.input = about["inputs"]
        return self._ended(run)

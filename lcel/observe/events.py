"""A call as a stream of events."""

from __future__ import annotations

from typing import Any
from uuid import UUID

from lcel.observe.run import Run, awaits_input, reply_of
from lcel.observe.schema import StreamEvent
from lcel.observe.streamer import Filter, RunStreamer, Sent


class Events(RunStreamer[StreamEvent]):
    """The handler behind one call of `astream_events`."""

    def __init__(self, input: object, version: str, wanted: Filter) -> None:
        if version != "v2":
            raise ValueError(
                f"astream_events got version={version!r}, but lcel has only 'v2'. Leave version "
                "out. If your code read v1's events, see that on_chat_model_end now gives the "
                "message itself as data['output'], and on_retriever_end the list of documents."
            )
        super().__init__()
        self._input = input
        self._wanted = wanted
        self._root: Run | None = None
        self._lineages: dict[Run | None, list[str]] = {}
        """For each open run, the ids from the root down to its own."""

    def _started(self, run: Run, parent: Run | None) -> Sent:
        self._lineages[run] = [*self._lineage(parent, run.parent_run_id), str(run.id)]
        if self._root is None:
            self._root = run
            return self._send(run, "start", {"input": self._input})
        return self._send(run, "start", {} if awaits_input(run) else {"input": run.input})

    def _streamed(self, run: Run, chunk: object, token: str | None = None) -> Sent:
        return self._send(run, "stream", {"chunk": chunk})

    def _ended(self, run: Run) -> Sent:
        if run.exception is None:
            moment = "end"
            data = {"output": reply_of(run)}
            if run is not self._root:
                data["input"] = run.input
        else:
            moment = "error"
            data = {"error": run.exception, "input": run.input}
            if run.run_type == "tool":
                data["tool_call_id"] = run.extra.get("tool_call_id")
        sent = self._send(run, moment, data)
        del self._lineages[run]
        return sent

    def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **about: Any) -> Sent:
        # A custom event has no run. This stands in for one, with the event's name as its type too.
        event = Run(name, name, None, {**about, "run_id": run_id})
        lineage = self._lineage(self._open.get(run_id), run_id)
        return self._emit("on_custom_event", event, lineage, data)

    def _send(self, run: Run, moment: str, data: dict[str, Any]) -> Sent:
        return self._emit(f"on_{run.run_type}_{moment}", run, self._lineages[run], data)

    def _emit(self, kind: str, run: Run, lineage: list[str], data: Any) -> Sent:
        if not self._wanted.admits(run.name, run.run_type, run.tags):
            return None
        event: Any = {
            "event": kind,
            "name": run.name,
            "run_id": lineage[-1],
            "parent_ids": lineage[:-1],
            # Copies, so that a reader who changes one event changes no other.
            "tags": run.tags.copy(),
            "metadata": run.metadata.copy(),
            "data": data,
        }
        return self._channel.send(event)

    def _lineage(self, run: Run | None, run_id: UUID | None) -> list[str]:
        """Of a run that began before this call, only its id is known."""
        return self._lineages.get(run) or ([] if run_id is None else [str(run_id)])

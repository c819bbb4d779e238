"""A call as a stream of events."""

from __future__ import annotations

from typing import Any
from uuid import UUID

from lcel.observe.feed import Feed, Filter, Sent
from lcel.observe.run import Run, awaits_input, reply_of
from lcel.observe.schema import StreamEvent


class Events(Feed[StreamEvent]):
    def __init__(self, input: object, version: str, wanted: Filter) -> None:
        if version != "v2":
            raise ValueError(
                f"astream_events got version={version!r}, but lcel has only 'v2'. Leave version "
                "out. If your code read v1's events, see that on_chat_model_end now gives the "
                "message itself as data['output'], and on_retriever_end the list of documents."
            )
        super().__init__()
        self._input, self._wanted = input, wanted
        self._root: Run | None = None
        self._lineages: dict[UUID | None, list[str]] = {}
        """For each open run, the ids from the root down to its own."""

    def _started(self, run: Run, parent: Run | None) -> Sent:
        self._lineages[run.id] = [*self._lineage(run.parent_run_id), str(run.id)]
        if self._root is None:
            self._root = run
            return self._send(run, "start", {"input": self._input})
        return self._send(run, "start", {} if awaits_input(run) else {"input": run.input})

    def _streamed(self, run: Run, chunk: object, token: str | None = None) -> Sent:
        return self._send(run, "stream", {"chunk": chunk})

    def _ended(self, run: Run) -> Sent:
        if run.exception is None:
            moment, data = "end", {"output": reply_of(run)}
            if run is not self._root:
                data["input"] = run.input
        else:
            moment, data = "error", {"error": run.exception, "input": run.input}
            if run.run_type == "tool":
                data["tool_call_id"] = run.extra.get("tool_call_id")
        sent = self._send(run, moment, data)
        self._lineages.pop(run.id, None)
        return sent

    def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **about: Any) -> Sent:
        tags, metadata = about.get("tags") or [], about.get("metadata") or {}
        if not self._wanted.admits(name, name, tags):
            return None
        return self._emit("on_custom_event", name, run_id, tags, metadata, data)

    def _send(self, run: Run, moment: str, data: dict[str, Any]) -> Sent:
        if not self._wanted.admits(run.name, run.run_type, run.tags):
            return None
        kind = f"on_{run.run_type}_{moment}"
        return self._emit(kind, run.name, run.id, run.tags, run.metadata, data)

    def _emit(
        self, kind: str, name: str, run: UUID, tags: list[str], metadata: dict[str, Any], data: Any
    ) -> Sent:
        *parent_ids, run_id = self._lineage(run)
        event: Any = {
            "event": kind,
            "name": name,
            "run_id": run_id,
            "parent_ids": parent_ids,
            "tags": [*tags],
            "metadata": {**metadata},
            "data": data,
        }
        return self._channel.send(event)

    def _lineage(self, run_id: UUID | None) -> list[str]:
        return self._lineages.get(run_id) or ([] if run_id is None else [str(run_id)])

"""A call as a stream of JSON Patches, which add up to its state."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator
from datetime import datetime
from functools import reduce
from itertools import count
from typing import Any, TypeAlias
from uuid import UUID, uuid4

from lcel.base.chunks import Sum
from lcel.concurrency.streams import closed
from lcel.observe.run import Run
from lcel.observe.streamer import Filter, RunStreamer, Sent

Op: TypeAlias = dict[str, Any]


class RunLogPatch:
    """Changes to the state of a call, as JSON Patch operations. Patches add up to a `RunLog`."""

    def __init__(self, *ops: Op) -> None:
        self.ops: list[Op] = list(ops)

    def __add__(self, other: RunLogPatch) -> RunLog:
        if not isinstance(other, RunLogPatch):
            return NotImplemented
        return RunLog(*self.ops, *other.ops, state=reduce(_applied, other.ops, self._total()))

    def _total(self) -> Any:
        # The first patch of a call replaces the whole state, so its path is empty.
        if not self.ops or self.ops[0]["path"]:
            raise ValueError("A patch needs all that came before it. Start from the first one.")
        return reduce(_applied, self.ops, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RunLogPatch) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"RunLogPatch({', '.join(map(repr, self.ops))})"


class RunLog(RunLogPatch):
    """The `state` of a call so far, and the `ops` that led to it."""

    def __init__(self, *ops: Op, state: dict[str, Any]) -> None:
        super().__init__(*ops)
        self.state = state

    def _total(self) -> Any:
        return self.state

    def __repr__(self) -> str:
        return f"RunLog({self.state!r})"


def _applied(state: Any, op: Op) -> Any:
    """`state` after `op`. Only what lies along the path is copied, and nothing is changed."""

    def put(place: Any, path: list[str]) -> Any:
        if not path:
            return op["value"]
        if isinstance(place, list):  # Lists are only ever appended to.
            return [*place, op["value"]]
        # A JSON Pointer writes `/` as `~1` and `~` as `~0`, and a step's name may have either.
        key = path[0].replace("~1", "/").replace("~0", "~")
        return {**place, key: put(place.get(key), path[1:])}

    return put(state, op["path"].split("/")[1:])


async def totals(patches: AsyncIterator[RunLogPatch]) -> AsyncGenerator[RunLog]:
    log = RunLog(state={})
    async with closed(patches):
        async for patch in patches:
            yield (log := log + patch)


class Patches(RunStreamer[RunLogPatch]):
    """The first run is the state itself, and each later one an entry in its `logs`."""

    def __init__(self, name: str, lists_chunks: bool, wanted: Filter) -> None:
        super().__init__()
        self._name = name
        self._lists_chunks = lists_chunks
        self._wanted = wanted
        self._begun = False
        self._output = Sum(Exception)
        self._numbers: dict[str, count[int]] = {}
        self._paths: dict[UUID, str] = {}

    def _started(self, run: Run, parent: Run | None) -> Sent:
        kind = "llm" if run.run_type == "chat_model" else run.run_type
        if not self._begun:
            return self._begin(run.id, run.name, kind)
        if not self._wanted.admits(run.name, kind, run.tags):
            return None
        number = next(self._numbers.setdefault(run.name, count(1)))
        key = run.name if number == 1 else f"{run.name}:{number}"
        path = self._paths[run.id] = "/logs/" + key.replace("~", "~0").replace("/", "~1")
        entry = _blank(run.id, run.name, kind) | {
            "tags": run.tags,
            "metadata": run.metadata,
            "start_time": _stamp(run.start_time),
            "streamed_output_str": [],
            "end_time": None,
        }
        return self._send(_add(path, entry))

    def _streamed(self, run: Run, chunk: object, token: str | None = None) -> Sent:
        if (path := self._paths.get(run.id)) is None:
            return None
        text = [] if token is None else [_add(f"{path}/streamed_output_str/-", token)]
        return self._send(*text, _add(f"{path}/streamed_output/-", chunk))

    def _ended(self, run: Run) -> Sent:
        if (path := self._paths.pop(run.id, None)) is None:
            return None
        output = _add(f"{path}/final_output", run.outputs)
        return self._send(output, _add(f"{path}/end_time", _stamp(run.end_time)))

    def _yielded(self, chunk: object) -> Sent:
        if not self._begun:  # The step reports no run.
            self._begin(uuid4(), self._name, "chain")
        self._output.add(chunk)
        listed = [_add("/streamed_output/-", chunk)] if self._lists_chunks else []
        return self._send(*listed, _replace("/final_output", self._output.total()))

    def _begin(self, run_id: UUID, name: str, kind: str) -> Sent:
        self._begun = True
        return self._send(_replace("", _blank(run_id, name, kind) | {"logs": {}}))

    def _send(self, *ops: Op) -> Sent:
        return self._channel.send(RunLogPatch(*ops))


def _blank(run_id: UUID, name: str, kind: str) -> dict[str, Any]:
    return {
        "id": str(run_id),
        "name": name,
        "type": kind,
        "streamed_output": [],
        "final_output": None,
    }


def _add(path: str, value: object) -> Op:
    return {"op": "add", "path": path, "value": value}


def _replace(path: str, value: object) -> Op:
    return {"op": "replace", "path": path, "value": value}


def _stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds")

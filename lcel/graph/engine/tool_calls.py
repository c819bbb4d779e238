"""Tool calls side by side. Each has a place of its own, and once it has finished it stays so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from lcel.base.config import PLACE, Scope, set_current_scope, without_run_identity
from lcel.base.places import Place, ToolPlace, Turn
from lcel.concurrency.cancel import Cancelled, current_token
from lcel.concurrency.effects import Program, adrive, drive
from lcel.concurrency.outcomes import raise_first
from lcel.concurrency.tasks import afan_out
from lcel.concurrency.threads import fan_out
from lcel.graph.engine.frames import Frame, current_frame
from lcel.graph.engine.stops import as_one, ungrouped
from lcel.graph.engine.turns import spelled
from lcel.graph.model.commands import ParentCommand, Paused
from lcel.graph.storage.fingerprints import outline
from lcel.runtime.batches import async_limit_of, limit_of

RequestedCall: TypeAlias = Mapping[str, Any]


class ToolCalls:
    """The tool calls of one message.

    After a pause in one, the rest still run. After an error none begins, but those that have begun
    finish.
    """

    def __init__(
        self,
        tool_node: object,
        calls: Sequence[RequestedCall],
        scope: Scope,
        reply_to: Callable[[RequestedCall, Scope], Program[object]],
    ) -> None:
        self._calls = calls
        self._scope = without_run_identity(scope)
        self._reply_to = reply_to
        self._tool_node = tool_node
        self._frame = current_frame.get()
        self._scopes = [self._scope] * len(calls)
        self._result_ids: list[str] = []
        """In a graph, what each call's result is saved under."""
        self._outputs: dict[int, object] = {}
        self._stops: dict[int, BaseException] = {}
        self._has_failed = False
        if self._frame is not None:
            self._assign_places(self._frame)
            self._recall(self._frame)
        # After a pause this is mostly one call, which then needs no second thread.
        self._to_run = [n for n in range(len(calls)) if n not in self._outputs]

    def run(self) -> list[object]:
        def work(n: int) -> None:
            drive(self._attempt(self._to_run[n]))

        fan_out(work, len(self._to_run), limit_of(self._scope))
        return self._outcome()

    async def arun(self, blocks: bool) -> list[object]:
        async def work(n: int) -> None:
            await adrive(self._attempt(self._to_run[n]))

        count = len(self._to_run)
        await afan_out(work, count, async_limit_of(self._scope, blocks, count))
        return self._outcome()

    def _assign_places(self, frame: Frame) -> None:
        """Give each call a scope and an id that it will have again when the node runs again."""
        caller = frame.caller(self._scope)
        # A node may run a `ToolNode` more than once. The turn tells which time this is, in the
        # terms of `turns.py`. It need not match earlier turns: `_recall` finds each result by id.
        turn = frame.turns.take("ToolNode", caller, partial(outline, self._calls), past=None)
        frame.require_clarity()
        for position, tool_place in enumerate(_places_of(self._calls, turn)):
            place = Place(caller.place.turns, (*caller.place.path, tool_place))
            self._scopes[position] = {**self._scope, PLACE: place}
            # With the arguments in its result's id, a call that a person has edited runs anew.
            arguments = outline(self._calls[position]["args"])
            self._result_ids.append(frame.run.thread.id_for(frame.task, tool_place.call, arguments))

    def _recall(self, frame: Frame) -> None:
        """Take the results of the calls that finished before a pause, an error or a crash."""
        saved = frame.run.thread.checkpoint.calls
        self._outputs = {n: saved[id] for n, id in enumerate(self._result_ids) if id in saved}

    def _attempt(self, n: int) -> Program[None]:
        """Run a call and save its result. What stops it is only noted, so the others go on."""
        if self._has_failed:
            return
        set_current_scope(self._scopes[n])
        try:
            output = yield from self._reply_to(self._calls[n], self._scopes[n])
            if self._frame is not None:
                yield from self._save(self._frame, self._result_ids[n], output)
            self._outputs[n] = output
        except BaseException as raised:
            stop = ungrouped(raised)
            if isinstance(stop, Exception):
                self._has_failed = True
            elif not isinstance(stop, Paused | ParentCommand):
                raise
            self._stops[n] = stop

    def _save(self, frame: Frame, id: str, output: object) -> Program[None]:
        if current_token().is_given_up():  # A timeout around the `ToolNode` has already raised.
            raise Cancelled
        frame.stop_if_given_up()
        thread = frame.run.thread
        # The last result can share a commit with the checkpoint or the pause that it leads to.
        is_last = len(self._outputs) + len(self._stops) == len(self._calls) - 1
        ends_the_node = is_last and not self._has_failed  # After an error, a retry may sleep.
        is_followed = ends_the_node and frame.is_saved_right_after(self._tool_node, self._scope)
        yield thread.wait(partial(thread.save_call, id, output, may_share_a_commit=is_followed))

    def _outcome(self) -> list[object]:
        """An error comes before a question, and that before a command for the parent."""
        stops = [self._stops[n] for n in sorted(self._stops)]
        raise_first([each for each in stops if isinstance(each, Exception)])
        if stops:
            raise as_one(stops)
        return [self._outputs[n] for n in range(len(self._calls))]


def _places_of(calls: Sequence[RequestedCall], turn: Turn) -> Iterator[ToolPlace]:
    # Servers repeat ids, and leave them out, so calls that look alike are counted.
    per_tool = Counter[str]()
    per_id = Counter[object]()
    for position, call in enumerate(calls):
        name = call["name"]
        id = call["id"]
        digest = outline([spelled(turn.line, turn.number), name, id, per_id[name, id]])
        # It becomes part of a subgraph's namespace, which half of the hash keeps short.
        yield ToolPlace(call=digest[:16], tool=f"{name}.{per_tool[name]}", position=position)
        per_tool[name] += 1
        per_id[name, id] += 1

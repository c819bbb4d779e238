"""Tool calls side by side. Each has a place of its own, and once it has finished it stays so."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from lcel.base.config import PLACE, Scope, set_current_scope, without_run_identity
from lcel.base.places import ToolPlace
from lcel.concurrency.cancel import Cancelled, current_token
from lcel.concurrency.effects import Program, adrive, drive
from lcel.concurrency.outcomes import raise_first
from lcel.concurrency.tasks import afan_out
from lcel.concurrency.threads import fan_out
from lcel.graph.engine.frames import current_frame
from lcel.graph.engine.turns import spelled
from lcel.graph.model.commands import ParentCommand, Paused
from lcel.graph.storage.fingerprints import outline
from lcel.runtime.batches import async_limit_of, limit_of

Call: TypeAlias = Mapping[str, Any]


class ToolCalls:
    """Those of one message. Whatever stops one of them, the others that have begun finish."""

    def __init__(
        self, calls: Sequence[Call], scope: Scope, answer: Callable[[Call, Scope], Program[object]]
    ) -> None:
        self._calls, self._scope, self._answer = calls, without_run_identity(scope), answer
        self._frame = current_frame.get()
        self._scopes = self._placed()
        self._stops: dict[int, BaseException] = {}
        self._has_failed = False

    def run(self) -> list[object]:
        count, limit = len(self._calls), limit_of(self._scope)
        return self._checked(fan_out(lambda n: drive(self._once(n)), count, limit))

    async def arun(self, blocks: bool) -> list[object]:
        count = len(self._calls)
        limit = async_limit_of(self._scope, blocks, count)
        return self._checked(await afan_out(lambda n: adrive(self._once(n)), count, limit))

    def _placed(self) -> list[Scope]:
        """The scope of each call."""
        if self._frame is None:
            return [self._scope] * len(self._calls)
        caller = self._frame.caller(self._scope)
        turn = self._frame.turns.take("ToolNode", caller, lambda: outline(self._calls), None)
        self._frame.require_clarity()
        scopes: list[Scope] = []
        seen = Counter[object]()
        for position, call in enumerate(self._calls):
            name, id = call["name"], call["id"]
            # Servers repeat ids, and leave them out.
            which = outline([spelled(turn.line, turn.number), name, id, seen[name, id]])
            own = ToolPlace(which[:16], f"{name}.{seen[name]}", position)
            seen.update([name, (name, id)])
            place = caller.place._replace(path=(*caller.place.path, own))
            scopes.append({**self._scope, PLACE: place})
        return scopes

    def _once(self, n: int) -> Program[object]:
        if self._has_failed:
            return None
        set_current_scope(self._scopes[n])
        try:
            return (yield from self._kept(self._calls[n], self._scopes[n]))
        except (Paused, ParentCommand, Exception) as stop:
            self._stops[n] = stop
            self._has_failed |= isinstance(stop, Exception)
            return None

    def _kept(self, call: Call, scope: Scope) -> Program[object]:
        if (frame := self._frame) is None:
            return (yield from self._answer(call, scope))
        thread = frame.run.thread
        id = thread.id_for(frame.task, scope[PLACE].path[-1].call, outline(call["args"]))
        if id in thread.checkpoint.calls:
            return thread.checkpoint.calls[id]
        output = yield from self._answer(call, scope)
        if current_token().is_given_up():
            raise Cancelled
        frame.stop_if_given_up()
        yield thread.wait(thread.keep_call, id, output)
        return output

    def _checked(self, outputs: list[object]) -> list[object]:
        stops = [self._stops[n] for n in sorted(self._stops)]
        raise_first([each for each in stops if isinstance(each, Exception)])
        pauses = [each for each in stops if isinstance(each, Paused)]
        if pauses:
            raise Paused.together(pauses)
        handed = [each for each in stops if isinstance(each, ParentCommand)]
        if handed:
            raise ParentCommand(*(command for each in handed for command in each.commands))
        return outputs

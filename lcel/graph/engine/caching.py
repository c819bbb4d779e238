"""Running a node that has a `CachePolicy`."""

from __future__ import annotations

from contextlib import suppress

from lcel.base.config import Scope
from lcel.concurrency.effects import Program, blocking
from lcel.graph.engine.frames import Frame
from lcel.graph.model.commands import Command, ParentCommand
from lcel.runtime.operations import Value


def cached(frame: Frame, given: Value, scope: Scope) -> Program[Value]:
    run = frame.run
    name = frame.task.node
    node = run.spec.nodes[name]
    cache = run.cache
    assert node.cache_policy and cache is not None
    key = node.cache_policy.key(given, run.runtime.context, scope.get("configurable", {}))
    place = run.spec.cache_namespace(name), key
    hit = yield blocking(cache.get, *place)  # It is in a list, since an output may be `None`.
    if hit:
        frame.cached = True
        return hit[0]
    output = yield node.action.call(given, scope)
    # Neither a person's answer nor a thread's memory is a function of the input.
    if not (run.answers or frame.pauses or frame.fatal_error or frame.has_a_memory):
        yield blocking(cache.set, *place, [_to_keep(frame, output)], node.cache_policy.ttl)
    return output


def _to_keep(frame: Frame, output: Value) -> Value:
    """In a copy of `output`, what the node has only handed back could not be told any more."""
    with suppress(ParentCommand):
        result = frame.run.spec.result(frame.task.node, output, frame.handover.sifted)
        if frame.handover.is_sifted:
            updates = [Command[str](update={key: value}) for key, value in result.writes]
            return [*updates, Command(goto=result.goto)]
    return output

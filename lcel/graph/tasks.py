"""Running the tasks of one superstep: each node, its cache and its routers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lcel.callbacks import as_manager
from lcel.config import Scope, boundary
from lcel.graph.commands import START, Command, HandedUp, InvalidUpdateError, Paused, Send
from lcel.graph.runtime import Frame, current
from lcel.graph.streams import tell_new_messages
from lcel.graph.superstep import Note, Result, Task
from lcel.graph.work import Wait, Work, ado, blocking, do
from lcel.runtime.batches import async_limit_of, limit_of
from lcel.runtime.operations import Value
from lcel.runtime.tasks import afan_out
from lcel.runtime.threads import DEFAULT_THREADS, fan_out

if TYPE_CHECKING:
    from lcel.graph.run import Run


class Step:
    """All its tasks see one checkpoint. A pause lets the others finish; an error stops them."""

    def __init__(self, run: Run, scope: Scope, remaining: int) -> None:
        self._run, self._scope, self._remaining = run, scope, remaining
        self._blueprint, self._checkpoint = run.blueprint, run.thread.checkpoint
        self.notes: dict[str, Note] = {}
        self.unsaved_update: object = None
        """A lone task's result is saved with the next checkpoint, and shown only after that."""

    def together(self, tasks: Sequence[Task]) -> Wait:
        """Different nodes all run at once. Many `Send`s to one are limited, as a batch is."""
        count, scope, nodes = len(tasks), self._scope, self._blueprint.nodes

        def run() -> object:
            limit = limit_of(scope, max(DEFAULT_THREADS, len(nodes)))
            return fan_out(lambda n: do(self._attempt(tasks[n])), count, limit)

        async def arun() -> object:
            sent = (nodes[task.node] for task in tasks if isinstance(task.target, Send))
            limit = async_limit_of(scope, any(n.action.variant(False).blocks for n in sent), count)
            return await afan_out(lambda n: ado(self._attempt(tasks[n])), count, limit)

        return Wait(run, arun, count)

    def _attempt(self, task: Task) -> Work[None]:
        run, thread = self._run, self._run.thread
        if run.outboxes and any(outbox.abandoned for outbox in run.outboxes):
            return
        try:
            result, update = yield from self._perform(task)
        except Paused as pause:
            self.notes[task.id] = Note(questions=pause.questions)
            yield thread.wait(thread.amend, task, self.notes[task.id])
            return
        except HandedUp:
            if run.parent:
                raise
            problem = f"Node {task.node!r} gives a Command for the parent, but this is no subgraph."
            raise InvalidUpdateError(problem) from None
        except Exception as error:
            failed = self._checkpoint.note(task)._replace(error=repr(error))
            yield thread.wait(thread.amend, task, failed)
            raise
        self.notes[task.id] = Note(result)
        if len(self._checkpoint.tasks) == 1:
            self.unsaved_update = update
            return
        yield thread.wait(thread.amend, task, self.notes[task.id])
        if update:
            run.emit("updates", update)

    def _perform(self, task: Task) -> Work[tuple[Result, dict[str, Any] | None]]:
        """Run a task's node and then its routers. It also gives the chunk for `updates`."""
        run, blueprint, values = self._run, self._blueprint, self._checkpoint.values
        node = blueprint.nodes[name := task.node]
        about = {"langgraph_node": name, "langgraph_step": self._checkpoint.step + 1}
        metadata = {**self._scope.get("metadata", {}), **node.metadata, **about}
        current.set(frame := Frame(run, task, metadata))
        boundary.publish(scope := {**self._scope, "metadata": metadata})
        if isinstance(task.target, Send):
            given = task.target.arg
        else:
            schema = node.action.schema or blueprint.state
            given = schema.view(values, f"Node {name!r}", self._remaining)
        said, cached = given, False
        try:
            if name != START:
                said, cached = yield from self._call(frame, given, scope)
        except HandedUp as handed:
            said = handed.command
        result, update = blueprint.result(name, said), None
        if run.outboxes and name != START:
            tell_new_messages(frame, given, result.writes)
            update = {
                name: _shown(said, result),
                **({"__metadata__": {"cached": True}} if cached else {}),
            }
        if name in blueprint.routers:
            values = blueprint.keys.merged(values, [(name, result.writes)])
            routed = yield from blueprint.route(name, values, scope, self._remaining)
            result = Result(result.writes, result.goto, routed)
        return result, update

    def _call(self, frame: Frame, given: Value, scope: Scope) -> Work[tuple[Value, bool]]:
        """What the node says, and whether the cache said it instead."""
        (action, policy, *_), cache = self._blueprint.nodes[frame.task.node], self._run.cache
        if scope.get("callbacks"):
            tags = (f"graph:step:{self._checkpoint.step + 1}",)
            scope = {**scope, "callbacks": as_manager(scope["callbacks"])._replace(step_tags=tags)}
        if policy is None or cache is None:
            return (yield action.call(given, scope)), False
        place = self._run.graph._cache_namespace(frame.task.node), policy.key(given)
        if hit := (yield blocking(cache.get, *place)):
            return hit[0], True
        said = yield action.call(given, scope)
        if not self._run.answers:  # A person's answer is no function of the input.
            yield blocking(cache.set, *place, [said], policy.ttl)
        return said, False


def _shown(said: Value, result: Result) -> object:
    """A node's update as it gave it, or if it wrote a key twice, a list of its writes."""
    if type(update := said.update if isinstance(said, Command) else said) is dict:
        return update or None
    if len(row := dict(result.writes)) == len(result.writes):
        return row or None
    return [{key: value} for key, value in result.writes]

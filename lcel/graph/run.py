"""One run of a graph: running nodes, saving and streaming, around the pure superstep."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from lcel.callbacks import as_manager
from lcel.config import Scope, anonymous, boundary, merged
from lcel.graph.commands import (
    INTERRUPT,
    START,
    Command,
    GraphRecursionError,
    HandedUp,
    InvalidUpdateError,
    Paused,
    Send,
)
from lcel.graph.runtime import Frame, current
from lcel.graph.state import Output, Values, as_row
from lcel.graph.storage.savers import Saver
from lcel.graph.streams import Outbox, Path, Tokens, tell_new_messages
from lcel.graph.superstep import Note, Result, Task, so_far
from lcel.graph.threads import Thread
from lcel.graph.work import Wait, Work, ado, blocking, do
from lcel.runtime.batches import async_limit_of, limit_of
from lcel.runtime.operations import Value
from lcel.runtime.tasks import afan_out
from lcel.runtime.threads import DEFAULT_THREADS, fan_out

if TYPE_CHECKING:
    from lcel.graph.compiled import CompiledStateGraph

DEFAULT_STEP_LIMIT: Final = 10_000


class Run:
    """A run inside another graph's node is its subgraph, unless it has a thread of its own."""

    def __init__(
        self,
        graph: CompiledStateGraph,
        scope: Scope,
        *,
        context: object = None,
        stream_mode: str | Sequence[str] | None = None,
        subgraphs: bool = False,
        interrupt_before: Collection[str] | None = None,
        interrupt_after: Collection[str] | None = None,
    ) -> None:
        self._graph, self._nodes = graph, graph._nodes
        self._before = graph._breakpoints(interrupt_before, graph.interrupt_before)
        self._after = graph._breakpoints(interrupt_after, graph.interrupt_after)
        self._frame = frame = _frame_around(graph, scope)
        self._parent = parent = frame and frame.run
        self.thread: Thread = _subthread(graph, frame) if frame else Thread.of(graph, scope)
        self.path: Path = self.thread.path
        self.address = self.thread.id, self.thread.namespace
        self.context: Any = parent.context if parent and context is None else graph._context(context)
        self.store: Any = graph.store or (parent and parent.store)
        self._cache: Any = graph.cache or (parent and parent._cache)
        self.outbox = None if stream_mode is None else Outbox(stream_mode, subgraphs, self.path)
        self.outboxes: list[Outbox] = [*(parent.outboxes if parent else ())]
        self.outboxes += [self.outbox] if self.outbox else []
        self.output: Values | None = None

    @property
    def answers(self) -> Mapping[str, Any]:
        """Those of the outermost graph, which is the one that was resumed."""
        return self._parent.answers if self._parent else self.thread.checkpoint.answers

    def emit(self, mode: str, chunk: object) -> None:
        for outbox in self.outboxes:
            outbox.put(mode, chunk, self.path)

    def waits(self, input: Value, scope: Scope) -> Iterator[Wait]:
        """All that the run does, in order. When it is over, `output` is set."""
        thread, self._scope = self.thread, self._scope_for_nodes(scope)
        self._remaining = self._scope["recursion_limit"]
        yield thread.wait(thread.begin, self._accepted(input))
        resuming = [task.node for task in thread.checkpoint.tasks] != [START]
        if resuming:
            yield self._showing_values()
        while tasks := thread.checkpoint.tasks:
            if any(outbox.abandoned for outbox in self.outboxes):
                raise Paused
            if not resuming and any(task.node in self._before for task in tasks):
                yield from self._pause()
                return
            if tasks[0].node != START:
                self._count_a_step()
            resuming, self._notes = False, dict[str, Note]()
            yield self._together(thread.checkpoint.pending())
            thread.note(self._notes)
            if thread.checkpoint.pending():
                yield from self._pause()
                return
            written = thread.written()
            yield thread.wait(thread.advance)
            if written and self.outboxes:
                yield self._showing_values()
            if self._after and not self._after.isdisjoint(thread.checkpoint.ran):
                yield from self._pause()
                return
        self._finish(thread.checkpoint.values)

    def _scope_for_nodes(self, scope: Scope) -> Scope:
        scope = {"recursion_limit": DEFAULT_STEP_LIMIT, **anonymous(scope)}
        if self.thread.id is not None:
            scope["metadata"] = {"thread_id": self.thread.id, **scope.get("metadata", {})}
        handlers = as_manager(scope.get("callbacks")).handlers
        wanted = self.outbox and "messages" in self.outbox.modes
        if wanted and not any(isinstance(each, Tokens) for each in handlers):
            return merged(scope, {"callbacks": [Tokens()]})
        return scope

    def _accepted(self, input: Value) -> Value:
        """A subgraph, or a graph with an input schema, takes only the keys that it declares."""
        if input is None or isinstance(input, Command):
            return input
        row = as_row(START, input)
        filters = self._parent is not None or self._graph._input is not self._nodes.state
        row = self._graph._input.pick(row) if filters else dict(row)
        return dict(self._nodes.keys.writes(START, row))

    def _count_a_step(self) -> None:
        if self._remaining == 0:
            limit, names = self._scope["recursion_limit"], {t.node for t in self.thread.checkpoint.tasks}
            raise GraphRecursionError(
                f"After {limit} supersteps, the recursion_limit, {sorted(names)} had yet to run. "
                f"If the graph does end, raise it: invoke(..., {{'recursion_limit': {2 * limit}}})."
            )
        self._remaining -= 1

    # Ending.

    def _showing_values(self) -> Wait:
        return at_once(lambda: self.emit("values", dict(self.thread.checkpoint.values)))

    def _finish(self, values: Values) -> None:
        output = self._graph._output.pick(values)
        self.output = Output(output) if self._parent else output

    def _pause(self) -> Iterator[Wait]:
        checkpoint = self.thread.checkpoint
        questions = tuple(q for task in checkpoint.tasks for q in checkpoint.note(task).questions)
        values = so_far(self._nodes.keys, checkpoint)

        def tell() -> None:
            self.emit("updates", {INTERRUPT: questions})
            if questions:
                self.emit("values", {**values, INTERRUPT: questions})

        yield at_once(tell)
        if self._parent:
            raise Paused(*questions)
        self._finish(values)
        if questions:
            self.output = {**(self.output or {}), INTERRUPT: list(questions)}

    # Running tasks.

    def _together(self, tasks: Sequence[Task]) -> Wait:
        """Each task runs in a context of its own. A pause lets the others finish; an error not."""
        count, scope = len(tasks), self._scope

        def run() -> object:
            limit = limit_of(scope, max(DEFAULT_THREADS, len(self._nodes.nodes)))
            return fan_out(lambda n: do(self._attempt(tasks[n])), count, limit)

        async def arun() -> object:
            names = {task.node for task in tasks}
            blocks = any(self._nodes.nodes[name].action.variant(False).blocks for name in names)
            limit = async_limit_of(scope, blocks and count > len(names), count)
            return await afan_out(lambda n: ado(self._attempt(tasks[n])), count, limit)

        return Wait(run, arun)

    def _attempt(self, task: Task) -> Work[None]:
        thread, update = self.thread, None
        try:
            result, update = yield from self._perform(task)
            note = Note(result)
        except Paused as pause:
            note = Note(questions=pause.questions)
        except HandedUp:
            if self._parent is None:
                raise InvalidUpdateError(
                    f"Node {task.node!r} gives a Command for the parent, but this is no subgraph."
                ) from None
            raise
        except Exception as error:
            error.add_note(f"In the node {task.node!r} of a graph.")
            failed = thread.checkpoint.note(task)._replace(error=repr(error))
            yield thread.wait(thread.amend, task, failed)
            raise
        # The result of a lone task is saved with the next checkpoint, in one write.
        if note.result is None or len(thread.checkpoint.tasks) > 1:
            yield thread.wait(thread.amend, task, note)
        self._notes[task.id] = note
        if update is not None and task.node != START:
            self.emit("updates", update)

    def _perform(self, task: Task) -> Work[tuple[Result, dict[str, Any]]]:
        """Run a task's node and then its routers. It also gives the chunk for `updates`."""
        nodes, name, checkpoint = self._nodes, task.node, self.thread.checkpoint
        node, scope = nodes.nodes[name], self._scope
        about = {"langgraph_node": name, "langgraph_step": checkpoint.step + 1}
        scope = {**scope, "metadata": {**scope.get("metadata", {}), **node.metadata, **about}}
        current.set(frame := Frame(self, task, scope["metadata"]))
        boundary.publish(scope)
        if isinstance(task.target, Send):
            given = task.target.arg
        else:
            schema = node.action.schema or nodes.state
            given = schema.view(checkpoint.values, f"Node {name!r}", self._remaining)
        try:
            said, cached = (given, False) if name == START else (yield from self._call(frame, given, scope))
        except HandedUp as handed:
            said, cached = handed.command, False
        result = nodes.result(name, said)
        if name != START and any(each.wants("messages", self.path) for each in self.outboxes):
            tell_new_messages(frame, given, said, result.writes)
        if name in nodes.routers:
            values = nodes.keys.merged(checkpoint.values, [(name, result.writes)])
            routed = yield from nodes.route(name, values, scope, self._remaining)
            result = Result(result.writes, result.goto, routed)
        update = {name: _shown(said, result)} if self.outboxes else {}
        return result, {**update, "__metadata__": {"cached": True}} if cached else update

    def _call(self, frame: Frame, given: Value, scope: Scope) -> Work[tuple[Value, bool]]:
        """What the node says, and whether the cache said it instead."""
        node = self._nodes.nodes[frame.task.node]
        if scope.get("callbacks"):
            tags = (f"graph:step:{scope['metadata']['langgraph_step']}",)
            scope = {**scope, "callbacks": as_manager(scope["callbacks"])._replace(step_tags=tags)}
        if node.cache_policy is None or self._cache is None:
            return (yield node.action.call(given, scope)), False
        place = self._graph._cache_namespace(frame.task.node), node.cache_policy.key(given)
        if hit := (yield blocking(self._cache.get, *place)):
            return hit[0], True
        said = yield node.action.call(given, scope)
        if next(frame.questions) == 0:  # A person's answer is no function of the input.
            yield blocking(self._cache.set, *place, [said], node.cache_policy.ttl)
        return said, False


def _shown(said: Value, result: Result) -> object:
    """A node's update as it gave it, or if it gave several, a list of their writes."""
    if type(update := said.update if isinstance(said, Command) else said) is dict:
        return update or None
    row = dict(result.writes)
    return row or None if len(row) == len(result.writes) else [{k: v} for k, v in result.writes]


def _frame_around(graph: CompiledStateGraph, scope: Scope) -> Frame | None:
    frame = current.get()
    if frame is None or not isinstance(graph.checkpointer, Saver):
        return frame
    outer, given = frame.run.thread, scope.get("configurable", {}).get("thread_id")
    return frame if outer.saver is not None and (given is None or str(given) == outer.id) else None


def _subthread(graph: CompiledStateGraph, frame: Frame) -> Thread:
    """Where a subgraph is saved: for this one call, or with `checkpointer=True`, for its node."""
    outer, task, number = frame.run.thread, frame.task, next(frame.subgraphs)
    call, suffix = f"{outer.namespace}|{task.id}", f":{number}" if number else ""
    label = task.node if graph.checkpointer is True else f"{task.node}:{task.id}"
    saver = None if graph.checkpointer is False else outer.saver
    return Thread(graph._nodes, graph._wiring, saver, outer.id, (*outer.path, label + suffix), call)

"""One run of a graph: supersteps until there is nothing to do, or a reason to pause."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final

from lcel.base.callbacks import as_manager
from lcel.base.config import Scope, merged, without_run_identity
from lcel.concurrency.effects import Program, at_once, blocking
from lcel.graph.engine.runtime import Frame, current
from lcel.graph.engine.streams import StreamBuffer, Tokens
from lcel.graph.engine.tasks import Tasks
from lcel.graph.engine.threads import ThreadState
from lcel.graph.model.commands import INTERRUPT, START, Command, GraphRecursionError, Paused
from lcel.graph.model.state import Output, Result, Values, as_row
from lcel.graph.model.superstep import Task
from lcel.graph.storage.caches import Cache
from lcel.graph.storage.stores import BaseStore
from lcel.runtime.operations import Value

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
        **unknown: object,
    ) -> None:
        if unknown:
            raise TypeError(
                f"A graph's call takes no keyword {min(unknown)!r}. It takes context, stream_mode, "
                "subgraphs, interrupt_before and interrupt_after."
            )
        self.graph, self.spec = graph, (spec := graph._spec)
        before = graph.interrupt_before if interrupt_before is None else interrupt_before
        after = graph.interrupt_after if interrupt_after is None else interrupt_after
        self._before = spec.named("interrupt_before", before)
        self._after = spec.named("interrupt_after", after)
        self.context: Any = graph._context(context)
        self.store: BaseStore | None = graph.store
        self.cache: Cache | None = graph.cache
        self.buffers: list[StreamBuffer] = []
        self.parent: Run | None = None
        self.thread: ThreadState
        if frame := _frame_around(graph, scope):
            self._join(frame)
        else:
            self.thread = ThreadState.of(graph, scope)
        if self.thread.path and not self.parent:
            raise ValueError("Got a subgraph's config. Resume with the config of the whole thread.")
        self.buffer: StreamBuffer | None = None
        if stream_mode is not None:
            self.buffer = StreamBuffer(stream_mode, subgraphs, self.thread.path)
            self.buffers.append(self.buffer)
        self.output: Values | None = None

    def _join(self, frame: Frame) -> None:
        """Become a subgraph, with whatever the parent has and this run was not given."""
        self.parent = parent = frame.run
        self.thread = parent.thread.inside(frame.task, self.graph, next(frame.subgraphs))
        self.buffers += parent.buffers
        self.context = parent.context if self.context is None else self.context
        self.store = parent.store if self.store is None else self.store
        self.cache = parent.cache if self.cache is None else self.cache

    @property
    def answers(self) -> Mapping[str, Any]:
        """Those of the outermost graph, which is the one that was resumed."""
        return self.parent.answers if self.parent else self.thread.checkpoint.answers

    def emit(self, mode: str, chunk: object) -> None:
        for buffer in self.buffers:
            buffer.put(mode, chunk, self.thread.path)

    def work(self, input: Value, scope: Scope) -> Program[Values]:
        """All that the run does. If it has an outbox, it needs no reply to what it waits for."""
        thread, scope = self.thread, self._scope_for_nodes(scope)
        tasks = Tasks(self, scope)
        yield thread.wait(thread.begin, self._accepted(input))
        resuming = [task.node for task in thread.checkpoint.tasks] != [START]
        if resuming:
            yield at_once(self._show, None, True)
        while ready := thread.checkpoint.tasks:
            if self._before and not resuming and any(task.node in self._before for task in ready):
                return (yield from self._pause())
            resuming, tasks.remaining = False, tasks.remaining - (ready[0].node != START)
            if tasks.remaining < 0:
                raise _out_of_steps(scope["recursion_limit"], ready)
            if len(ready) == 1 and self.buffer is None and not thread.checkpoint.notes:
                result = yield from tasks.attempt(ready[0])
                results: Sequence[Result] | None = None if result is None else (result,)
            else:
                results = yield from tasks.together()
            if results is None:
                return (yield from self._pause())
            if thread.saver is None:
                thread.advance(results)
            else:
                yield blocking(thread.advance, results)
            if self.buffers:
                yield at_once(self._show, tasks.unshown, any(each.writes for each in results))
                tasks.unshown = None
            if self._after and not self._after.isdisjoint(thread.checkpoint.ran):
                return (yield from self._pause())
        return self._finish(thread.checkpoint.values)

    def _scope_for_nodes(self, scope: Scope) -> Scope:
        scope = {"recursion_limit": DEFAULT_STEP_LIMIT, **without_run_identity(scope)}
        if not scope.get("callbacks"):
            scope.pop("callbacks", None)
        if self.thread.id is not None:
            scope["metadata"] = {"thread_id": self.thread.id, **scope.get("metadata", {})}
        handlers = as_manager(scope.get("callbacks")).handlers
        wanted = self.buffer and "messages" in self.buffer.modes
        if wanted and not any(isinstance(each, Tokens) for each in handlers):
            return merged(scope, {"callbacks": [Tokens()]})
        return scope

    def _accepted(self, input: Value) -> Value:
        """A subgraph, or a graph with an input schema, takes only the keys that it declares."""
        if input is None or isinstance(input, Command):
            return input
        row, schema = as_row(START, input), self.spec.input
        if self.parent or schema is not self.spec.state:
            row = schema.pick(row)
        return dict(self.spec.keys.writes(START, row))

    def _show(self, update: object, changed: object) -> None:
        if update:
            self.emit("updates", update)
        if changed:
            self.emit("values", dict(self.thread.checkpoint.values))

    def _finish(self, values: Values, **more: object) -> Values:
        output = self.spec.output.pick(values) | more
        self.output = Output(output) if self.parent else output
        return self.output

    def _pause(self) -> Program[Values]:
        checkpoint = self.thread.checkpoint
        questions = tuple(
            q for task in checkpoint.tasks for q in checkpoint.progress_of(task).questions
        )
        values = self.spec.keys.merged(checkpoint.values, checkpoint.results())
        yield at_once(self.emit, "updates", {INTERRUPT: questions})
        if questions:
            yield at_once(self.emit, "values", {**values, INTERRUPT: questions})
        if self.parent:
            raise Paused(*questions)
        return self._finish(values, **{INTERRUPT: list(questions)} if questions else {})


def _frame_around(graph: CompiledStateGraph, scope: Scope) -> Frame | None:
    frame = current.get()
    if frame is None or isinstance(graph.checkpointer, bool | None):
        return frame
    outer, given = frame.run.thread, scope.get("configurable", {}).get("thread_id")
    return frame if outer.saver is not None and (given is None or str(given) == outer.id) else None


def _out_of_steps(limit: int, tasks: Sequence[Task]) -> GraphRecursionError:
    return GraphRecursionError(
        f"After {limit} supersteps, the recursion_limit, {sorted({t.node for t in tasks})} had yet "
        f"to run. If the graph does end, raise it: invoke(..., {{'recursion_limit': {2 * limit}}})."
    )

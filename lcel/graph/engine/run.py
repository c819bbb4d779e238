"""One run of a graph: supersteps until there is nothing to do, or a reason to pause."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Final

from typing_extensions import is_typeddict

from lcel.base.callbacks import as_manager
from lcel.base.config import WATCHERS, Scope, merged, without_run_identity
from lcel.concurrency.effects import Effect, Program, at_once
from lcel.concurrency.outcomes import raise_first
from lcel.graph.engine import mixing
from lcel.graph.engine.answers import withdraw
from lcel.graph.engine.buffers import StreamBuffer
from lcel.graph.engine.changes import settle
from lcel.graph.engine.frames import Frame, RunState
from lcel.graph.engine.runtime import current_runtime
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.starts import begin
from lcel.graph.engine.tasks import Tasks
from lcel.graph.engine.tokens import Tokens
from lcel.graph.engine.visits import handed_in, visit_of
from lcel.graph.model.commands import (
    INTERRUPT,
    START,
    Command,
    Interrupt,
    adopted,
)
from lcel.graph.model.lending import untwinned
from lcel.graph.model.schemas import Values, is_state_class, unset_fields
from lcel.graph.model.state import TaskResult, as_row
from lcel.graph.storage.sqlite_file import durable, share_connections
from lcel.runtime.operations import Value

DEFAULT_STEP_LIMIT: Final = 10_000


class GraphRun:
    """The loop. Its keywords are those that a graph's call takes."""

    def __init__(
        self,
        spec: GraphSpec,
        scope: Scope,
        *,
        context: object = None,
        stream_mode: str | Sequence[str] | None = None,
        subgraphs: bool = False,
        interrupt_before: Collection[str] | None = None,
        interrupt_after: Collection[str] | None = None,
        durability: str | None = None,
        **unknown: object,
    ) -> None:
        if unknown:
            raise TypeError(
                f"A graph's call takes no keyword {min(unknown)!r}. It takes context, stream_mode, "
                "subgraphs, durability, interrupt_before and interrupt_after."
            )
        if durability not in (None, "sync", "async", "exit"):
            raise ValueError(f"Got durability={durability!r}. Use 'sync', 'async' or 'exit'.")
        self._is_durable = durability == "sync"
        before = spec.interrupt_before if interrupt_before is None else interrupt_before
        after = spec.interrupt_after if interrupt_after is None else interrupt_after
        self._before = spec.named("interrupt_before", before)
        self._after = spec.named("interrupt_after", after)
        state = RunState(spec, scope, _as_context(spec.context_schema, context))
        self.state: RunState = state
        self.spec: GraphSpec = spec
        self._scope = scope
        self._given: Values = {}
        self._may_have_answers = False
        self.buffer: StreamBuffer | None = None
        if stream_mode is not None:
            self.buffer = StreamBuffer(stream_mode, subgraphs)
            state.buffers.append(self.buffer)
        self.output: Values | None = None

    def work(self, input: Value, scope: Scope) -> Program[Values]:
        """All that the run does. If it has a buffer, it needs no reply to what it waits for."""
        tasks = yield from self._begin(input, scope)
        thread = self.state.thread
        # A run that goes on from a breakpoint must not stop at it again.
        is_resuming = [task.node for task in thread.checkpoint.tasks] != [START]
        if is_resuming:
            yield at_once(self._show_values)
        while ready := thread.checkpoint.tasks:
            if self._before and not is_resuming and any(t.node in self._before for t in ready):
                return (yield from self._pause())
            is_resuming = False
            if ready[0].node != START:
                tasks.count_a_step()
            # With nothing beside it and no reader, a task needs no fan-out.
            is_alone = len(ready) == 1 and self.buffer is None
            # A crash may have come before the superstep, or an edit have dropped all that waited.
            has_finished = thread.checkpoint.notes and not thread.checkpoint.pending()
            if is_alone and not has_finished:
                result = yield from tasks.attempt(ready[0])
                results: Sequence[TaskResult] | None = None if result is None else (result,)
            else:
                results = yield from tasks.together(self.buffer)
            if results is None:
                return (yield from self._pause())
            if thread.saver is None:
                thread.advance(results)  # As below, but for the cost of an effect.
            else:
                yield thread.wait(thread.advance, results)
            if self.state.buffers:
                yield at_once(self._show_superstep, tasks.unshown, results)
                tasks.unshown = None
            if self._after and not self._after.isdisjoint(thread.checkpoint.ran):
                return (yield from self._pause())
        if thread.saver is not None:
            yield thread.wait(settle, thread)
        return self._finish(thread.checkpoint.values)

    def _begin(self, input: Value, scope: Scope) -> Program[Tasks]:
        """Hold the thread, and bring it to the first checkpoint of this run."""
        accepted = self._accepted(adopted(input))
        if self.state.frame is not None:
            accepted = yield from self._entered(self.state.frame, accepted)
        thread = self.state.thread
        runtime = self.state.runtime
        tasks = Tasks(self.state, self._scope_for_nodes(scope))
        current_runtime.set(runtime)
        if self._is_durable:  # Otherwise a subgraph keeps the choice of its parent.
            durable.set(True)
        yield from share_connections(thread.saver, runtime.store)
        yield from thread.held()
        yield thread.wait(begin, thread, accepted, self._defaults(input))
        self._may_have_answers = thread.is_taken_up and bool(self.state.answers)
        return tasks

    def end(self, may_block: bool = True) -> Effect[None] | None:
        """However the call has ended. It gives what there is still to wait for."""
        if self.state.is_yet_to_enter:
            return None
        return self.state.thread.end(may_block)

    def _entered(self, frame: Frame, input: Value) -> Program[Value]:
        """Find a subgraph's thread, and give the input to begin that with."""
        around = frame.run.thread
        caller = frame.caller(self._scope)
        input = handed_in(self.spec, frame, input)
        # Only these have to use the saver to tell which call this is.
        if around.is_taken_up or around.is_format_1 or caller.seats:
            yield around.wait(self.state.enter, frame, caller, input)
        else:
            self.state.enter(frame, caller, input)
        if self.buffer is not None:
            self.buffer.path = self.state.thread.path
        return input

    def _scope_for_nodes(self, scope: Scope) -> Scope:
        scope = {"recursion_limit": DEFAULT_STEP_LIMIT, **without_run_identity(scope)}
        scope[WATCHERS] = mixing.watchers
        if not scope.get("callbacks"):
            scope.pop("callbacks", None)
        id = self.state.thread.id or scope.get("configurable", {}).get("thread_id")
        if id is not None:
            scope["metadata"] = {"thread_id": id, **scope.get("metadata", {})}
        handlers = as_manager(scope.get("callbacks")).handlers
        wants_tokens = self.buffer and "messages" in self.buffer.modes
        # A subgraph may have inherited its parent's handler, which serves all readers.
        if wants_tokens and not any(isinstance(each, Tokens) for each in handlers):
            return merged(scope, {"callbacks": [Tokens()]})
        return scope

    def _accepted(self, input: Value) -> Value:
        """A subgraph, or a graph with an input schema, takes only the keys that it declares."""
        if input is None or isinstance(input, Command):
            return input
        schema = self.spec.input
        row = schema.by_name(as_row(START, input))
        if self.state.frame or schema is not self.spec.state:
            row = schema.pick(row)
        self._given = {key: untwinned(value) for key, value in row.items()}
        return dict(self.spec.keys.writes(START, row))

    def _defaults(self, input: Value) -> Values:
        """A model as the input does not write its unset fields, but a new thread starts there."""
        unset = unset_fields(input)
        return {name: getattr(input, name) for name in self.spec.input.keys if name in unset}

    def _show_superstep(self, update: object, results: Sequence[TaskResult]) -> None:
        if update:
            self.state.emit("updates", update)
        if any(each.writes for each in results):
            self._show_values()

    def _show_values(self) -> None:
        self.state.emit("values", dict(self.state.thread.checkpoint.values))

    def _finish(self, values: Values, questions: Sequence[Interrupt] = ()) -> Values:
        output = self.spec.output.pick(values)
        if questions:
            output[INTERRUPT] = list(questions)
        # A retry may want another output, so it runs a subgraph anew. But it asks nobody twice.
        if self.state.turn and not self._may_have_answers:
            self.state.turn.taken_at = 0
        if self.state.frame is not None:
            visit = visit_of(self.state.thread, self._given, values)
            output = self.state.frame.handover.output(output, visit)
        self.output = output
        return output

    def _pause(self) -> Program[Values]:
        thread = self.state.thread
        if self.state.frame is None:
            mixing.require_a_way_to_pause(self.state, self._scope)
        if refused := self.state.refused:
            yield thread.wait(withdraw, thread, refused)
            raise_first([*refused.values()])
        yield thread.wait(settle, thread)
        checkpoint = thread.checkpoint
        questions = tuple(checkpoint.asked().values())
        # If the finished tasks clash, this raises before anybody has answered in vain.
        values = self.spec.keys.merged(checkpoint.values, checkpoint.results())
        yield at_once(self.state.emit, "updates", {INTERRUPT: questions})
        if questions:
            yield at_once(self.state.emit, "values", {**values, INTERRUPT: questions})
        if self.state.frame is not None:
            raise self.state.frame.pause(*questions)
        return self._finish(values, questions)


def _as_context(kind: type | None, given: object) -> object:
    if kind and isinstance(given, dict) and is_state_class(kind) and not is_typeddict(kind):
        return kind(**given)
    return given

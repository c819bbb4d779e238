"""Running the tasks of one superstep: each node, its cache and its routers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext, suppress

from lcel.base.callbacks import as_manager
from lcel.base.config import PLACE, Scope, set_current_scope
from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.effects import Effect, Program, adrive, blocking, drive
from lcel.concurrency.locations import locate
from lcel.concurrency.tasks import afan_out
from lcel.concurrency.threads import DEFAULT_THREADS, fan_out
from lcel.graph.engine.buffers import StreamBuffer
from lcel.graph.engine.frames import Frame, RunState, current_frame
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.tokens import tell_new_messages
from lcel.graph.model.commands import (
    START,
    Command,
    InvalidUpdateError,
    ParentCommand,
    Paused,
    Send,
)
from lcel.graph.model.lending import LendingState, with_twins
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Task
from lcel.runtime.batches import async_limit_of, limit_of
from lcel.runtime.operations import Value


class Tasks:
    """The tasks of a superstep see one checkpoint. A pause lets the others finish; an error not."""

    def __init__(self, run: RunState, scope: Scope) -> None:
        self._run, self._thread, self._spec = run, run.thread, run.spec
        self._scope, self._metadata = scope, scope.get("metadata", {})
        self.remaining: int = scope["recursion_limit"]
        self._totals = run.spec.keys.totals()
        self.unshown: object = None
        """A lone task's update. It is saved with the next checkpoint, and shown after that."""

    def together(self, buffer: StreamBuffer | None) -> Program[Sequence[TaskResult] | None]:
        """Run the pending tasks. Give the result of every task, or `None` if some have paused."""
        thread = self._thread
        pending = thread.checkpoint.pending()
        with nullcontext() if buffer is None else buffer.expecting(len(pending)):
            yield Effect(self._drive, self._adrive, pending)
        return None if thread.checkpoint.pending() else thread.checkpoint.results()

    # A stream throws no error into its program, so each of these drives one of its own.

    def _drive(self, tasks: Sequence[Task]) -> None:
        drive(self._side_by_side(tasks))

    async def _adrive(self, tasks: Sequence[Task]) -> None:
        await adrive(self._side_by_side(tasks))

    def _side_by_side(self, tasks: Sequence[Task]) -> Program[None]:
        try:
            yield Effect(self._fan_out, self._afan_out, tasks)
        except Exception:
            yield from self._thread.caught_up()
            raise
        yield from self._thread.caught_up()

    # Different nodes all run at once. Many `Send`s to one are limited, as a batch is.

    def _fan_out(self, tasks: Sequence[Task]) -> None:
        limit = limit_of(self._scope, max(DEFAULT_THREADS, len(self._spec.nodes)))
        self._keep(tasks, fan_out(lambda n: drive(self.attempt(tasks[n])), len(tasks), limit))

    async def _afan_out(self, tasks: Sequence[Task]) -> None:
        sent = (self._spec.nodes[task.node] for task in tasks if isinstance(task.target, Send))
        blocks = any(node.action.operations.needs_thread for node in sent)
        limit = async_limit_of(self._scope, blocks, len(tasks))
        self._keep(tasks, await afan_out(_Siblings(self, self._spec, tasks).run, len(tasks), limit))

    def _keep(self, tasks: Sequence[Task], results: Sequence[TaskResult | None]) -> None:
        finished = self._thread.checkpoint.finished
        self._thread.record(
            {task.id: finished(task, each) for task, each in zip(tasks, results) if each}
        )

    def attempt(self, task: Task) -> Program[TaskResult | None]:
        """Run a task's node and then its routers, and note how far it came."""
        run, thread, spec, name = self._run, self._thread, self._spec, task.node
        stop_if_cancelled()
        node, checkpoint = spec.nodes[name], thread.checkpoint
        metadata = {
            **self._metadata,
            **node.metadata,
            "langgraph_node": name,
            "langgraph_step": checkpoint.step + 1,
        }
        current_frame.set(frame := Frame(run, task, metadata))
        set_current_scope(scope := {**self._scope, "metadata": metadata, PLACE: frame.place})
        try:
            if isinstance(task.target, Send):
                output = given = task.target.arg
                is_a_copy = thread.is_taken_up and isinstance(given, dict)
            else:
                schema = node.action.schema or spec.state
                output = given = schema.view(checkpoint.values, node.title, self.remaining)
                is_a_copy = not schema.is_dict
                if self._totals and schema.is_dict:
                    given = frame.handover.lent = LendingState(given, self._totals)
                elif self._totals:
                    given, frame.handover.twins = with_twins(given, self._totals)
            if is_a_copy:
                frame.handover.give_a_copy(given)
            try:
                if node.cache_policy is not None and run.cache is not None:
                    output = yield from self._cached(frame, given, scope)
                elif name != START:
                    output = yield node.action.call(given, _tagged(scope))
            except ParentCommand as handed:
                output = handed.commands
            if frame.refusal is not None:
                raise frame.refusal
            if frame.pauses:
                raise Paused.together(frame.pauses)
            if name == START or frame.is_all_news(output):
                result = spec.result(name, output)
            else:
                result = spec.result(name, output, frame.handover.sifted)
                thread.touched.update(frame.handover.touched)
            if spec.state.has_rules and name != START:
                spec.state.check(spec.keys, checkpoint.values, [result], len(checkpoint.tasks) == 1)
            if name in spec.routers:
                result = yield from spec.routed(result, checkpoint.values, scope, self.remaining)
        except (Paused, ParentCommand, Exception) as stop:
            frame.is_over = True
            yield from self._stopped(frame, stop)
            return None
        finally:
            frame.is_over = True
        frame.has_ended_well = True
        if len(checkpoint.tasks) > 1:
            yield thread.wait(thread.finish, task, checkpoint.finished(task, result))
        if run.buffers and name != START:
            self._show(frame, given, output, result)
        return result

    def _cached(self, frame: Frame, given: Value, scope: Scope) -> Program[Value]:
        node, cache = self._spec.nodes[frame.task.node], self._run.cache
        assert node.cache_policy and cache is not None
        key = node.cache_policy.key(given, self._run.runtime.context, scope.get("configurable", {}))
        place = self._spec.cache_namespace(frame.task.node), key
        if hit := (yield blocking(cache.get, *place)):
            frame.cached = True
            return hit[0]
        output = yield node.action.call(given, _tagged(scope))
        # Neither a person's answer nor a thread's memory is a function of the input.
        if not (self._run.answers or frame.pauses or frame.refusal or frame.has_a_memory):
            yield blocking(cache.set, *place, [self._to_keep(frame, output)], node.cache_policy.ttl)
        return output

    def _to_keep(self, frame: Frame, output: Value) -> Value:
        """In a copy of `output`, what the node has only handed back could not be told any more."""
        with suppress(ParentCommand):
            result = self._spec.result(frame.task.node, output, frame.handover.sifted)
            if frame.handover.is_sifted:
                updates = [Command[str](update={key: value}) for key, value in result.writes]
                return [*updates, Command(goto=result.goto)]
        return output

    def _stopped(self, frame: Frame, stop: BaseException) -> Program[None]:
        thread, task = self._thread, frame.task
        if isinstance(stop, Paused):
            stop = frame.refusal or frame.turns.confusion or stop
        if isinstance(stop, Paused):
            note = thread.checkpoint.progress_of(task)._replace(
                questions=stop.questions, error=None
            )
            thread.record({task.id: note})
            yield thread.wait(thread.amend, task, note)
            return
        if isinstance(stop, Exception):
            locate(stop, f"node {task.node!r}" if task.node != START else "")
            failed = thread.checkpoint.progress_of(task)._replace(error=repr(stop))
            yield thread.wait(thread.amend, task, failed)
        elif self._run.frame is None:
            problem = f"Node {task.node!r} gives a Command for the parent, but this is no subgraph."
            raise InvalidUpdateError(problem) from None
        raise stop

    def _show(self, frame: Frame, given: Value, output: Value, result: TaskResult) -> None:
        tell_new_messages(frame, given, result.writes)
        update = {result.node: _shown(None if frame.handover.is_sifted else output, result)}
        if frame.cached:
            update["__metadata__"] = {"cached": True}
        if len(self._thread.checkpoint.tasks) == 1:
            self.unshown = update
        else:
            self._run.emit("updates", update)


class _Siblings:
    """The tasks of an async superstep. An error cancels the others, but first waits for any that
    would do its work all the same, and then do it again: one on a thread, or a `ToolNode`."""

    def __init__(self, runner: Tasks, spec: GraphSpec, tasks: Sequence[Task]) -> None:
        import asyncio

        self._runner, self._nodes, self._tasks = runner, spec.nodes, tasks
        self._has_failed, self._unstoppable = False, 0
        self._may_cancel = asyncio.Event()

    async def run(self, n: int) -> TaskResult | None:
        if self._has_failed:
            return None
        try:
            return await self._counted(self._tasks[n])
        except Exception:
            self._has_failed = True
            if self._unstoppable:
                await self._may_cancel.wait()
            raise

    async def _counted(self, task: Task) -> TaskResult | None:
        weight = self._nodes[task.node].action.is_unstoppable
        self._unstoppable += weight
        try:
            return await adrive(self._runner.attempt(task))
        finally:
            self._unstoppable -= weight
            if self._has_failed and not self._unstoppable:
                self._may_cancel.set()


def _tagged(scope: Scope) -> Scope:
    if "callbacks" not in scope:
        return scope
    tags = (f"graph:step:{scope['metadata']['langgraph_step']}",)
    return {**scope, "callbacks": as_manager(scope["callbacks"])._replace(step_tags=tags)}


def _shown(output: Value, result: TaskResult) -> object:
    """A node's update as it gave it, or if it wrote a key twice, a list of its writes."""
    update = output.update if isinstance(output, Command) else output
    if type(update) is dict:
        return update or None
    row = dict(result.writes)
    if len(row) == len(result.writes):
        return row or None
    return [{key: value} for key, value in result.writes]

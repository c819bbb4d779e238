"""Running the tasks of one superstep: each node, its cache and its routers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext

from lcel.base.callbacks import as_manager
from lcel.base.config import PLACE, Scope, set_current_scope
from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.effects import Effect, Program, adrive, drive
from lcel.concurrency.locations import locate
from lcel.concurrency.tasks import afan_out
from lcel.concurrency.threads import DEFAULT_THREADS, fan_out
from lcel.graph.engine.buffers import StreamBuffer
from lcel.graph.engine.caching import cached
from lcel.graph.engine.changes import Finishers
from lcel.graph.engine.frames import Frame, RunState, current_frame
from lcel.graph.engine.spec import GraphSpec, Node
from lcel.graph.engine.stops import ungrouped
from lcel.graph.engine.tokens import tell_new_messages
from lcel.graph.model.commands import (
    START,
    Command,
    GraphRecursionError,
    InvalidUpdateError,
    ParentCommand,
    Paused,
    Send,
)
from lcel.graph.model.lending import lent
from lcel.graph.model.state import TaskResult, as_row
from lcel.graph.model.superstep import Task
from lcel.runtime.batches import async_limit_of, limit_of
from lcel.runtime.operations import Value


class Tasks:
    """The tasks of a superstep see one checkpoint. A pause lets the others finish; an error not."""

    def __init__(self, run: RunState, scope: Scope) -> None:
        self._is_sync = run.is_sync
        """If so, nodes and routers are called directly, which is quicker than by the driver."""
        self._run = run
        self._thread = run.thread
        self._spec = run.spec
        self._scope = scope
        self._metadata = scope.get("metadata", {})
        self.remaining: int = scope["recursion_limit"]
        self._finishers = Finishers(run.thread)
        self._totals = run.spec.keys.totals()
        self.unshown: object = None
        """A lone task's update. It is saved with the next checkpoint, and shown after that."""

    def count_a_step(self) -> None:
        self.remaining -= 1
        if self.remaining < 0:
            limit = self._scope["recursion_limit"]
            nodes = sorted({task.node for task in self._thread.checkpoint.tasks})
            raise GraphRecursionError(
                f"After {limit} supersteps, the recursion_limit, {nodes} had yet to run. If the "
                f"graph does end, raise it: invoke(..., {{'recursion_limit': {2 * limit}}})."
            )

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
            yield from self._finishers.caught_up()
            raise
        yield from self._finishers.caught_up()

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
        self._thread.note_in_memory(
            {task.id: finished(task, each) for task, each in zip(tasks, results) if each}
        )

    def attempt(self, task: Task) -> Program[TaskResult | None]:
        """Run a task's node and then its routers, and note how far it came."""
        spec = self._spec
        name = task.node
        checkpoint = self._thread.checkpoint
        node = spec.nodes[name]
        is_alone = len(checkpoint.tasks) == 1
        stop_if_cancelled()
        frame, scope = self._enter(task, node)
        try:
            given = self._input_of(frame, node)
            try:
                if name == START:
                    output = given
                elif node.cache_policy is not None and self._run.cache is not None:
                    output = yield from cached(frame, given, _tagged(scope))
                elif self._is_sync:
                    output = node.action.invoke(given, _tagged(scope))
                else:
                    output = yield node.action.call(given, _tagged(scope))
            except BaseException as raised:
                handed = ungrouped(raised)
                if not isinstance(handed, ParentCommand):
                    raise
                output = handed.commands  # From a subgraph, whose parent this graph is.
            result = self._result_of(frame, output)
            if spec.state.has_rules and name != START:
                spec.check(checkpoint.values, [result], is_all=is_alone)
            if name in spec.routers:
                routing = spec.routed(
                    result, checkpoint.values, scope, self.remaining, self._is_sync
                )
                result = yield from routing
        except BaseException as raised:
            stop = ungrouped(raised)
            if not isinstance(stop, Paused | ParentCommand | Exception):
                raise
            frame.is_over = True  # Before the wait below, in which its stray threads may write.
            try:
                yield from self._stopped(frame, stop)
            except (ParentCommand, Exception):
                yield self._thread.wait(self._thread.flush)
                raise
            return None
        finally:
            frame.is_over = True
        frame.has_ended_well = True
        if not is_alone:  # A lone task's result is saved with the next checkpoint.
            yield self._thread.wait(self._finishers.add, task, checkpoint.finished(task, result))
        if self._run.buffers and name != START:
            self._show(frame, given, output, result)
        return result

    def _enter(self, task: Task, node: Node) -> tuple[Frame, Scope]:
        """Let the code that runs from here on find its frame and its config."""
        metadata = {
            **self._metadata,
            **node.metadata,
            "langgraph_node": task.node,
            "langgraph_step": self._thread.checkpoint.step + 1,
        }
        frame = Frame(self._run, task, metadata)
        scope = {**self._scope, "metadata": metadata, PLACE: frame.place}
        current_frame.set(frame)
        set_current_scope(scope)
        return frame, scope

    def _input_of(self, frame: Frame, node: Node) -> Value:
        """What the node is called with. The handover learns of it, to know it if it comes back."""
        target = frame.task.target
        if not isinstance(target, str):
            if self._thread.is_taken_up and isinstance(target.arg, dict):
                frame.handover.give_a_copy(target.arg)
            return target.arg
        schema = node.action.schema or self._spec.state
        state = schema.view(self._thread.checkpoint.values, node.title, self.remaining)
        if self._thread.checkpoint.revision:
            frame.edited_state = {**as_row(node.title, state)}
        if self._totals:
            state = lent(state, self._totals, frame.handover.twins)
        if not schema.is_dict:
            frame.handover.give_a_copy(state)
        return state

    def _result_of(self, frame: Frame, output: Value) -> TaskResult:
        # The node may have caught these, as `gather(return_exceptions=True)` does.
        if frame.fatal_error is not None:
            raise frame.fatal_error
        if frame.pauses:
            raise Paused.together(frame.pauses)
        name = frame.task.node
        if name == START or frame.is_all_news(output):
            return self._spec.result(name, output)
        result = self._spec.result(name, output, frame.handover.sifted)
        self._thread.touched.update(frame.handover.touched)
        return result

    def _stopped(self, frame: Frame, stop: BaseException) -> Program[None]:
        """Save a pause, or save an error and raise it."""
        thread = self._thread
        task = frame.task
        if isinstance(stop, Paused):  # No answer is asked for if it could not be delivered.
            stop = frame.fatal_error or frame.turns.confusion or stop
        if isinstance(stop, Paused):
            progress = thread.checkpoint.progress_of(task)
            note = progress._replace(questions=stop.questions, error=None)
            thread.note_in_memory({task.id: note})
            yield thread.wait(thread.save_note, task, note)
            return
        if isinstance(stop, Exception):
            locate(stop, f"node {task.node!r}" if task.node != START else "")
            failed = thread.checkpoint.progress_of(task)._replace(error=repr(stop))
            yield thread.wait(thread.save_note, task, failed)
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

        self._runner = runner
        self._nodes = spec.nodes
        self._tasks = tasks
        self._has_failed = False
        self._unstoppable = 0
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
        weight = 1 if self._nodes[task.node].action.is_unstoppable else 0
        self._unstoppable += weight
        try:
            return await adrive(self._runner.attempt(task))
        finally:
            self._unstoppable -= weight
            if self._has_failed and not self._unstoppable:
                self._may_cancel.set()


def _tagged(scope: Scope) -> Scope:
    """LangGraph gives the run of a node this tag, and readers of events filter by it."""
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

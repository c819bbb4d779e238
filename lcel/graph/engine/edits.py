"""`update_state`: changing a thread from outside a run."""

from __future__ import annotations

from lcel.base.config import RunnableConfig, Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.answers import drop_old_questions
from lcel.graph.engine.early_writes import Draft, edited, with_contested_writes, with_writes_of
from lcel.graph.engine.history import config_of
from lcel.graph.engine.replanning import Replanning
from lcel.graph.engine.spec import GraphSpec, known
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import END, START, InvalidUpdateError
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import EDIT, TaskResult
from lcel.graph.model.superstep import INPUT_STEP, Checkpoint, TaskProgress


def edit(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    """Write `update` as if `as_node` had, and give the config of the checkpoint that has it."""
    try:
        yield from thread.held()
        yield thread.wait(thread.open)
        if not as_node and thread.saved is None:  # On an empty thread, an edit is an input.
            as_node = START
        if not as_node:
            yield from _edit_and_replan(thread, update, scope)
        elif as_node == END:
            yield from _edit_and_stop(thread, update)
        elif any(task.node == as_node for task in thread.branched().pending()):
            yield from _finish_its_tasks(thread, update, as_node, scope)
        else:
            yield from _start_after(thread, update, as_node, scope)
        if thread.path:
            yield thread.wait(drop_old_questions, thread)
        yield thread.wait(thread.confirm)
        assert thread.saved
        return config_of(thread, thread.saved.position)
    finally:
        if wait := thread.end():
            yield wait


def _edit_and_replan(thread: ThreadState, update: object, scope: Scope) -> Program[None]:
    """Write `update`, and let the routers choose again."""
    spec = thread.spec
    before = thread.branched()
    result = spec.result(EDIT, update)
    without_edit = with_contested_writes(spec.keys, before, result)
    with_edit = edited(spec, without_edit, result)
    replanning = Replanning(thread, before, without_edit, with_edit, scope)
    after, written = yield from replanning.replanned(result.goto)
    yield thread.wait(thread.move, after, "update", written)


def _edit_and_stop(thread: ThreadState, update: object) -> Program[None]:
    """Write `update` after all that has finished, and leave nothing to run."""
    spec = thread.spec
    without_edit = _without_tasks(spec, thread.branched())
    after, written = edited(spec, without_edit, spec.result(EDIT, update))
    yield thread.wait(thread.move, after._replace(postponed=()), "update", written)


def _without_tasks(spec: GraphSpec, before: Checkpoint) -> Draft:
    """Give up the superstep, but for the writes of the tasks that have finished."""
    after, written = with_writes_of(spec.keys, Draft(before), before.finished_notes().keys())
    # With no last routers, a later edit cannot have them choose the same tasks again.
    return Draft(after._replace(tasks=(), shelved=(), notes={}, ran=()), written)


def _finish_its_tasks(
    thread: ThreadState, update: object, node: str, scope: Scope
) -> Program[None]:
    """Write `update` as the one result of all the tasks of `node` that wait."""
    spec = thread.spec
    result = _result_of(spec, node, update)
    checkpoint, written = with_contested_writes(spec.keys, thread.branched(), result)
    result = yield from _routed(spec, result, checkpoint.values, scope)
    first, *others = (task for task in checkpoint.pending() if task.node == node)
    notes = {**checkpoint.notes, first.id: TaskProgress(result)}
    notes |= {task.id: TaskProgress(TaskResult(node)) for task in others}
    checkpoint = checkpoint._replace(notes=notes)
    if checkpoint.pending():
        yield thread.wait(thread.move, checkpoint, "update", written)
        return
    if written:  # A superstep starts from what is saved.
        yield thread.wait(thread.move, checkpoint, "update", written)
    yield thread.wait(thread.advance, checkpoint.results(), "update")


def _start_after(thread: ThreadState, update: object, node: str, scope: Scope) -> Program[None]:
    """Give up the superstep for one in which `node` alone has run, and has written `update`."""
    spec = thread.spec
    before = thread.branched()
    result = _result_of(spec, node, update)
    result = yield from _routed(spec, result, before.values_so_far(spec.keys), scope)
    if before.early_results(spec.keys):
        # Their writes stay. They are saved first, since a superstep starts from what is saved.
        checkpoint, written = _without_tasks(spec, before)
        yield thread.wait(thread.move, checkpoint, "update", written)
    # As in LangGraph, the first edit of an empty thread is step 0, as if an input had come first.
    step = max(thread.checkpoint.step, INPUT_STEP)
    # The node's routers have just chosen anew.
    postponed = [(target, router) for target, router in before.postponed if router != node]
    thread.checkpoint = thread.checkpoint._replace(step=step, postponed=postponed)
    yield thread.wait(thread.advance, [result], "update")


def _result_of(spec: GraphSpec, node: str, update: object) -> TaskResult:
    if node == START:
        return spec.result(START, update)
    try:
        node = known("as_node", node, spec.nodes)
    except ValueError as error:
        raise InvalidUpdateError(*error.args) from None
    return spec.result(node, update)


def _routed(
    spec: GraphSpec, result: TaskResult, values: Values, scope: Scope
) -> Program[TaskResult]:
    """Do with `result` what a run does once a node has returned."""
    spec.check(values, [result])
    return (yield from spec.routed(result, values, scope, scope["recursion_limit"]))

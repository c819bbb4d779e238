"""The ways in which a run begins on a thread: with an input, with answers, or where it stopped."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lcel.graph.engine.answers import addressed
from lcel.graph.engine.early_writes import edited, with_contested_writes
from lcel.graph.engine.questions import Asked
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import START, Command, Send
from lcel.graph.model.copies import detached
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, TaskProgress, scheduled
from lcel.graph.storage.lineage import FORGOTTEN_CALLER
from lcel.graph.storage.reading import Saved


def begin(thread: ThreadState, input: object, defaults: Values) -> None:
    """`defaults` are for the keys that neither the thread nor the input has."""
    thread.open()
    if thread.asked_for is not None:
        _require_waiting(thread.asked_for, thread.checkpoint)
    saved = thread.saved
    if saved and thread.path and saved.metadata["caller"] == thread.metadata["caller"]:
        _rejoin(thread, saved)
        return
    _require_a_meaning(thread, input)
    if saved and (input is None or isinstance(input, Command)):
        _resume(thread, saved, input or Command())
    else:
        _take_input(thread, input, defaults)


def _require_waiting(subgraph: ThreadState, outermost: Checkpoint) -> None:
    subgraph.read()
    # A label is `node:task id:...`, or with `checkpointer=True` just the node.
    node, _, rest = subgraph.path[0].partition(":")
    task_id = rest.partition(":")[0]
    is_waiting = any(task.node == node and task_id in ("", task.id) for task in outermost.pending())
    if subgraph.is_past or not is_waiting:
        raise ValueError(
            "Got the config of a subgraph's past. A thread goes on from where a subgraph "
            "waits; to go back, use a checkpoint of the whole thread."
        )


def _require_a_meaning(thread: ThreadState, input: object) -> None:
    if isinstance(input, Command) and input == Command():
        raise ValueError(
            "Got a Command that says nothing. An answer cannot be None, so resume with another "
            "value; or to go on without one, pass None itself as the input."
        )
    resumes = input is None or getattr(input, "resume", None) is not None
    if resumes and thread.saved is None:
        where = f"the thread {thread.id!r} is empty" if thread.id else "there is no checkpointer"
        raise ValueError(f"Got {input!r}, which resumes a run, but {where}.")


def _rejoin(thread: ThreadState, saved: Saved) -> None:
    """The node around this subgraph is running again, so the input that it gives now is unused."""
    assert thread.journal is not None
    thread.is_taken_up = True
    thread.start = thread.journal.input_before(saved.position)
    thread.written += thread.journal.writes_before(saved.position)


def _take_input(thread: ThreadState, input: object, defaults: Values) -> None:
    """Make a checkpoint whose one task is to write `input`. Any unfinished tasks are given up."""
    _go_back_with_the_caller(thread)
    spec = thread.spec
    values = thread.checkpoint.values
    carried: list[TaskResult] = []
    if thread.saved and thread.saved.carried:  # What a snapshot has shown after an edit stays.
        carried += thread.saved.as_it_was_made().early_results(spec.keys).values()
        values = spec.keys.merged(values, carried)
    if isinstance(input, dict):
        if thread.saved is None:
            values = {**values, **spec.state.seeds(input), **defaults}
        if thread.saver is not None:
            spec.check(values, [TaskResult(START, [*input.items()])])
    if thread.path:
        thread.start = detached(input, records=False)
    tasks = scheduled([(Send(START, input), None)], thread.serial)
    before = thread.branched()
    checkpoint = Checkpoint(
        values, tasks, before.step, arrived=before.arrived, postponed=before.postponed
    )
    # A router may be slow or have effects, so the input is committed before it. Without one, the
    # next checkpoint follows at once, and one commit does for both.
    thread.move(checkpoint, "input", carried, may_share_a_commit=START not in spec.routers)


def _go_back_with_the_caller(thread: ThreadState) -> None:
    """A subgraph remembers only those calls that led to where the graph around it stands.

    After three turns of a chat, a user goes back to the first and asks again. The subgraph's
    latest checkpoint is then from a future that did not happen. So take its newest one whose
    calling task is among the ancestors of the outer graph's checkpoint.
    """
    around = thread.around
    journal = thread.journal
    if not (around and around.saved and journal and thread.saved):
        return
    outer = around.as_it_is_now().lineage
    earlier = (f"{around.namespace}|{id}" for id in outer.tasks_before(around.saved.position))
    callers = {FORGOTTEN_CALLER}  # After pruning, the one checkpoint that is left has this.
    for position in journal.lineage.positions():
        caller = journal.metadata(position)["caller"]
        # Read the outer history only as far back as needed, which is mostly one turn.
        while caller not in callers and (one := next(earlier, None)):
            callers.add(one)
        if caller in callers:
            if position != thread.saved.position:
                thread.saved = journal.load(position)
                journal.watch(thread.saved)
            thread.checkpoint = thread.saved.checkpoint
            return
    thread.saved = None  # None of its calls led here, so it starts with no memory.
    thread.checkpoint = Checkpoint(thread.spec.keys.initial())


def _resume(thread: ThreadState, saved: Saved, command: Command) -> None:
    spec = thread.spec
    journal = thread.journal
    assert journal is not None and thread.hold is not None
    result = spec.result(START, Command(update=command.update, goto=command.goto))
    checkpoint = thread.branched()
    _require_the_nodes(thread, checkpoint)
    answers: Mapping[str, Any] = {}
    notes: Mapping[str, TaskProgress] = {}
    if command.resume is not None:
        answers = addressed(command.resume, checkpoint, thread.id)
        notes = _without_errors(checkpoint.notes)
        checkpoint = checkpoint._replace(
            notes={**checkpoint.notes, **notes}, answers={**checkpoint.answers, **answers}
        )
    if not thread.is_past:
        thread.is_taken_up = True
        thread.asked = Asked(journal.questions(saved.position))
    if thread.is_past or result.writes or result.goto:
        _obey(thread, checkpoint, result)
    elif answers:
        journal.amend(notes, answers)
        thread.checkpoint = checkpoint._replace(step=thread.checkpoint.step)  # It is no new one.
    elif thread.around is None:
        thread.hold.require_unchanged()  # No write has shown it, and a node is about to run.


def _require_the_nodes(thread: ThreadState, checkpoint: Checkpoint) -> None:
    gone = {task.node for task in checkpoint.pending()} - thread.spec.nodes.keys()
    if gone:
        raise ValueError(
            f"The thread {thread.id!r} stopped at the node {min(gone)!r}, which this graph does "
            "not have. Add a node of that name, or pass a new input to start over."
        )


def _without_errors(notes: Mapping[str, TaskProgress]) -> dict[str, TaskProgress]:
    """An error tells that no run is acting on an answer, which is about to become untrue."""
    return {id: note._replace(error=None) for id, note in notes.items() if note.error}


def _obey(thread: ThreadState, checkpoint: Checkpoint, result: TaskResult) -> None:
    """Write a command's `update`, and put its `goto` beside what is planned.

    No router chooses again, as it does after `update_state`: an answer is for the tasks that wait.
    """
    without_edit = with_contested_writes(thread.spec.keys, checkpoint, result)
    checkpoint, written = edited(thread.spec, without_edit, result)
    planned = [task.target for task in checkpoint.tasks]
    more = [(target, None) for target in result.goto if target not in planned]
    tasks = [*checkpoint.tasks, *scheduled(more, thread.serial, len(planned))]
    thread.move(checkpoint._replace(tasks=tasks), "fork" if thread.is_past else "update", written)

"""Which question an answer is for. It is only ever for one that is waiting, and that it fits."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Collection, Container, Mapping
from difflib import get_close_matches
from typing import Any, Final

from lcel.graph.engine.revisions import with_revision
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import Interrupt
from lcel.graph.model.forms import misfit
from lcel.graph.model.superstep import Checkpoint
from lcel.graph.storage.journal import Journal

_SHORTEST_START: Final = 7
"""No word of a user's begins an id by chance for this many digits, and git cuts its ids there."""


def addressed(resume: Any, checkpoint: Checkpoint, thread: str | None) -> Mapping[str, Any]:
    """The answers in `Command(resume=resume)`, by the ids of their questions."""
    asked = checkpoint.asked()
    waiting = [id for id in asked if id not in checkpoint.answers]
    # A run that has ended leaves either its new questions or an error.
    has_failed = any(checkpoint.progress_of(task).error for task in checkpoint.pending())
    if len(waiting) < len(asked) and not has_failed:
        raise ValueError(
            f"The thread {thread!r} has had an answer that is still being acted on, so it takes "
            "no other. Wait for that run; if it has died, go on with None as the input."
        )
    if _names_questions(resume, waiting):
        if unknown := resume.keys() - set(waiting):
            raise ValueError(
                f"No question has the id {min(unknown, key=str)!r} and waits for an answer. "
                f"Waiting: {waiting}. To go on after an error, pass None as the input."
            )
        return _fitting(resume, asked)
    if len(waiting) == 1:
        return _fitting({waiting[0]: resume}, asked)
    problem = f"Got one answer, but {len(waiting)} questions are waiting in the thread {thread!r}."
    if waiting:
        raise ValueError(f"{problem} Write Command(resume={{id: answer}}).")
    if asked:
        raise ValueError(
            f"{problem} A node has failed after its answer. To try it again with that answer, pass "
            "None as the input. To be asked anew, call update_state(config, None, as_node=END), "
            "and then pass Command(goto=the node's name)."
        )
    raise ValueError(
        f"{problem} To go on after a breakpoint or an error, or from a past checkpoint, pass None "
        "as the input, and answer when the question comes."
    )


def _fitting(answers: Mapping[str, Any], asked: Mapping[str, Interrupt]) -> Mapping[str, Any]:
    for id, answer in answers.items():
        value, _, form = asked[id]
        if form is not None and (problem := misfit(answer, form)):
            raise refusal(value, problem)
    return answers


def refusal(question: object, problem: str) -> ValueError:
    return ValueError(
        f"The answer does not fit the question {reprlib.repr(question)}, which is still waiting "
        f"for one that does: {problem}."
    )


def withdraw(thread: ThreadState, ids: Collection[str]) -> None:
    """Open the questions again whose answers a node has refused.

    An update that came with one of them is taken back too, since it will be sent again.
    """
    assert thread.journal is not None and thread.saved is not None
    answers = {id: each for id, each in thread.checkpoint.answers.items() if id not in ids}
    thread.checkpoint = thread.checkpoint._replace(answers=answers)
    stored = thread.as_it_is_now()
    parent = thread.saved.parent
    if parent is not None and stored.came_with(thread.saved.position, ids):
        now = thread.branched()
        before = stored.load(parent).checkpoint
        # The update may have moved some writes of finished tasks into the state.
        notes = {**now.notes, **before.finished_notes()}
        thread.move(with_revision(now, now._replace(values=before.values, notes=notes)), "update")
    else:
        thread.journal.withdraw(ids)


def drop_old_questions(subgraph: ThreadState) -> None:
    """The graphs around an edited subgraph must take no answer that it no longer waits for."""
    assert subgraph.journal is not None and subgraph.hold is not None
    before = subgraph.journal.lineage.latest()  # A journal does not see its own writes.
    if before is None:
        return
    dropped = subgraph.journal.questions(before).keys() - subgraph.checkpoint.asked().keys()
    for depth in range(len(subgraph.path)):
        namespace = "|".join(subgraph.path[:depth])
        _drop_questions(Journal(subgraph.hold, namespace, subgraph.stop_if_given_up), dropped)


def _drop_questions(journal: Journal, dropped: Container[str]) -> None:
    latest = journal.lineage.latest()
    if latest is None:
        return
    checkpoint = journal.load(latest).checkpoint
    for task in checkpoint.pending():
        note = checkpoint.progress_of(task)
        left = [each for each in note.questions if each.id not in dropped]
        if len(left) < len(note.questions):
            journal.amend({task.id: note._replace(questions=left)})


def _names_questions(resume: Any, waiting: Collection[str]) -> bool:
    """An answer may be a dict itself. But one with a mistyped id must not pass for a yes."""
    if not isinstance(resume, dict) or not resume:
        return False
    if all(map(_is_id, resume)):
        return True
    return any(_is_meant_for_one(str(key), waiting) for key in resume)


def _is_meant_for_one(key: str, ids: Collection[str]) -> bool:
    """Whether a key is one of these ids, cut short, in capitals, or with a slip in it."""
    key = key.strip().lower()
    is_cut_short = len(key) >= _SHORTEST_START and any(id.startswith(key) for id in ids)
    return is_cut_short or bool(get_close_matches(key, ids, cutoff=0.8))


def _is_id(key: object) -> bool:
    return isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key) is not None

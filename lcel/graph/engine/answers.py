"""Which question an answer is for. It is only ever for one that is waiting, and that it fits."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from lcel.graph.model.commands import Interrupt
from lcel.graph.model.forms import misfit
from lcel.graph.model.superstep import Checkpoint


def addressed(resume: Any, checkpoint: Checkpoint, thread: str | None) -> Mapping[str, Any]:
    """The answers in `Command(resume=resume)`, by the ids of their questions."""
    notes = [checkpoint.progress_of(task) for task in checkpoint.pending()]
    asked = {question.id: question for note in notes for question in note.questions}
    waiting = [id for id in asked if id not in checkpoint.answers]
    # A run that has ended leaves either its new questions or an error.
    if len(waiting) < len(asked) and not any(note.error for note in notes):
        raise ValueError(
            f"The thread {thread!r} has had an answer that is still being acted on, so it takes "
            "no other. Wait for that run; if it has died, go on with None as the input."
        )
    if isinstance(resume, dict) and resume and all(map(_is_id, resume)):
        if unknown := resume.keys() - set(waiting):
            raise ValueError(
                f"No question has the id {min(unknown)!r} and waits for an answer. Waiting: "
                f"{waiting}. To go on after an error, pass None as the input."
            )
        return _fitting(resume, asked)
    if len(waiting) == 1:
        return _fitting({waiting[0]: resume}, asked)
    problem = f"Got one answer, but {len(waiting)} questions are waiting in the thread {thread!r}."
    if waiting:
        raise ValueError(f"{problem} Write Command(resume={{id: answer}}).")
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


def _is_id(key: object) -> bool:
    return isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key) is not None

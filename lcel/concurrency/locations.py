"""Errors say where: one note on the user's own exception, and few frames of ours in its traceback.

All of this happens in `except` blocks, so a call that succeeds pays nothing.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from itertools import count
from types import TracebackType
from typing import Final, TypeVar

from lcel.concurrency.links import (
    entries_of,
    is_a_raise,
    is_ours,
    keep_links,
    unlink_if_raised_anew,
    was_raised_anew,
)
from lcel.concurrency.streams import closed

T = TypeVar("T")

MAX_LABELS: Final = 12
next_call: Final[Callable[[], int]] = count().__next__
"""Numbers the calls. Each keeps its own in a variable `this_call`, where a traceback shows it."""


class Name(str):
    """A label that says what a step is called, and not where it stands."""


class Location(str):
    """The note. `written_at` is the traceback that the error had by then."""

    path: tuple[str, ...]
    written_at: TracebackType | None = None

    def __getstate__(self) -> dict[str, object]:
        return {"path": self.path}  # A traceback does not pickle.


def locate(error: BaseException, label: str) -> None:
    """Put `label` before the path in the error's note, as the error leaves one more step."""
    unlink_if_raised_anew(error)
    if not label or not isinstance(error, Exception):  # An interrupt is no step's error.
        return
    notes = vars(error).setdefault("__notes__", [])  # `add_note` fails on a frozen dataclass.
    old = _location(error)
    path: tuple[str, ...] = ()
    if old is not None and not was_raised_anew(error, old.written_at):
        path = old.path
    if path and isinstance(path[0], Name) and (label == path[0] or label.endswith(f"({path[0]})")):
        path = path[1:]  # A wrapper goes by the name of the step inside it.
    path = (label, *path)
    if len(path) > MAX_LABELS:
        outermost = (*path[:3], "...")
        innermost = path[len(outermost) - MAX_LABELS :]
        path = outermost + innermost
    note = Location(f"Raised in {' > '.join(path)}")
    note.path = path
    note.written_at = error.__traceback__
    notes[:] = [*(each for each in notes if not isinstance(each, Location)), note]


def unlabelled(index: int) -> str:
    """The `label` of a fan-out whose items need none."""
    return ""


def located(chunks: Iterator[T], label: str, is_own: Callable[[], bool]) -> Iterator[T]:
    """The same chunks, with `label` on an error, unless `is_own` says that it is their input's."""
    try:
        yield from chunks
    except Exception as error:
        locate(error, label if is_own() else "")
        raise


async def alocated(
    chunks: AsyncIterator[T], label: str, is_own: Callable[[], bool]
) -> AsyncIterator[T]:
    try:
        async with closed(chunks):
            async for chunk in chunks:
                yield chunk
    except Exception as error:
        locate(error, label if is_own() else "")
        raise


def shorten_traceback(error: BaseException, this_call: int) -> None:
    """Drop our frames, but for the one that is handling the error and one that raised it.

    Drop too what an earlier call, which raised this same object, has left on it.
    """
    unlink_if_raised_anew(error)
    note = _location(error)
    is_stale = note is not None and was_raised_anew(error, note.written_at)
    entries = _without_earlier_calls(error, this_call)
    kept = [*entries[:1], *(e for e in entries[1:] if not is_ours(e) or e is entries[-1])]
    for outer, inner in zip(kept, [*kept[1:], None]):
        outer.tb_next = inner
    keep_links(error)
    if note is not None and is_stale:
        error.__notes__.remove(note)
    elif note is not None:
        note.written_at = error.__traceback__


def _without_earlier_calls(error: BaseException, this_call: int) -> list[TracebackType]:
    """`raise` adds to an error's old traceback, whose frames hold another call's inputs."""
    entries = [*entries_of(error)]
    # The outermost frame comes first. An older call's frame, under a `raise`, begins the old part.
    raised_at = None
    for index, entry in enumerate(entries):
        if is_a_raise(entry):
            raised_at = index
        elif raised_at is not None and _call_of(entry, this_call) < this_call:
            _drop_contexts_from(entries[raised_at + 1 :], error)
            return entries[: raised_at + 1]
    return entries


def _call_of(entry: TracebackType, default: int) -> int:
    """The number of the call that a frame belongs to, if it is one of our entry points."""
    if not is_ours(entry):
        return default
    number: int = entry.tb_frame.f_locals.get("this_call", default)
    return number


def _drop_contexts_from(entries: list[TracebackType], error: BaseException) -> None:
    """Python leaves an old `__context__` in place, unless another error is being handled."""
    trace = getattr(error.__context__, "__traceback__", None)
    if trace is not None and any(trace.tb_frame is entry.tb_frame for entry in entries):
        error.__context__ = None


def _location(error: BaseException) -> Location | None:
    notes = getattr(error, "__notes__", ())
    return next((each for each in notes if isinstance(each, Location)), None)

"""Errors say where: one note on the user's own exception, and few frames of ours in its traceback.

All of this happens in `except` blocks, so a call that succeeds pays nothing.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from opcode import opmap
from types import TracebackType
from typing import Final, TypeVar

from lcel.concurrency.streams import closed

T = TypeVar("T")

MAX_LABELS: Final = 12
_RAISE: Final = opmap["RAISE_VARARGS"]


class Name(str):
    """A label that says what a step is called, and not where it stands."""


class Location(str):
    """The note. `written_at` is the `id` of the traceback that the error had by then."""

    path: tuple[str, ...]
    written_at: int


def locate(error: BaseException, label: str) -> None:
    """Put `label` before the path in the error's note, as the error leaves one more step."""
    if not label or not isinstance(error, Exception):
        return
    notes = vars(error).setdefault("__notes__", [])  # `add_note` fails on a frozen dataclass.
    old = _location(error)
    path = old.path if old is not None and not _was_raised_anew(error, old) else ()
    if path and isinstance(path[0], Name) and (label == path[0] or label.endswith(f"({path[0]})")):
        path = path[1:]  # A wrapper goes by the name of the step inside it.
    path = (label, *path)
    if len(path) > MAX_LABELS:
        path = (*path[:3], "...", *path[4 - MAX_LABELS :])
    note = Location(f"Raised in {' > '.join(path)}")
    note.path, note.written_at = path, id(error.__traceback__)
    notes[:] = [*(each for each in notes if not isinstance(each, Location)), note]


def unlabelled(index: int) -> str:
    return ""


def located(chunks: Iterator[T], label: str, is_own: Callable[[], bool]) -> Iterator[T]:
    """The same chunks, with `label` on an error, if it `is_own` and not that of their input."""
    try:
        yield from chunks
    except Exception as error:
        locate(error, label * is_own())
        raise


async def alocated(
    chunks: AsyncIterator[T], label: str, is_own: Callable[[], bool]
) -> AsyncIterator[T]:
    try:
        async with closed(chunks):
            async for chunk in chunks:
                yield chunk
    except Exception as error:
        locate(error, label * is_own())
        raise


def shorten_traceback(error: BaseException) -> None:
    """Drop our frames, but for the one that is handling the error and one that raised it."""
    note = _location(error)
    is_stale = note is not None and _was_raised_anew(error, note)
    entries = [*_entries(error)]
    kept = [*entries[:1], *(e for e in entries[1:] if not _is_ours(e) or e.tb_next is None)]
    for outer, inner in zip(kept, [*kept[1:], None]):
        outer.tb_next = inner
    if note is not None and is_stale:
        error.__notes__.remove(note)
    elif note is not None:
        note.written_at = id(error.__traceback__)


def _location(error: BaseException) -> Location | None:
    notes = getattr(error, "__notes__", ())
    return next((each for each in notes if isinstance(each, Location)), None)


def _was_raised_anew(error: BaseException, note: Location) -> bool:
    """Whether the program has raised this same object again, so that its note is of the past."""
    for entry in _entries(error):
        if id(entry) == note.written_at:
            break
        if not _is_ours(entry) and entry.tb_frame.f_code.co_code[entry.tb_lasti] == _RAISE:
            return True
    return False


def _entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _is_ours(entry: TracebackType) -> bool:
    """The laws use the library as any program does."""
    module = str(entry.tb_frame.f_globals.get("__name__"))
    return module.startswith("lcel.") and not module.startswith("lcel.laws.")

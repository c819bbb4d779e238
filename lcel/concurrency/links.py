"""Errors are linked by `__context__`, and a link is undone when its error is raised again.

A program may raise one object in many calls: a constant, or the error of a shared future. What
lcel has attached to it in one call must not show in the next. Nor must the reverse happen, while
the first caller still holds it, so later calls link their errors to a copy.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dis import opmap
from itertools import takewhile
from types import TracebackType
from typing import Final

from returns.result import Failure

from lcel.concurrency.rebuilding import rebuilt, taken_apart

_RAISE: Final = opmap["RAISE_VARARGS"]
_KEY: Final = "_lcel_link"
_SHARED: Final = "_lcel_shared"
"""Marks an error that has been raised in several calls."""


class _Link(str):
    """What we did to one error. It is empty text to whoever dumps or pickles the error's `vars`."""

    own: BaseException | None
    """The `__context__` that the error had by itself."""
    given: BaseException | None
    """The one that we put in its place."""
    made_at: TracebackType | None
    """Its traceback at the time, by which a later raise can be told."""

    def __reduce__(self) -> tuple[object, ...]:
        return str, ()


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """`error`, and every error on its `__context__` chain."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__context__


def linked(chains: Iterable[Iterable[BaseException]]) -> Failure[BaseException]:
    """The first error as a failure, with all the others as its `__context__` chain.

    Only one error can be raised. This keeps the rest within reach, and in the traceback.
    """
    handling = sys.exception()  # Our caller's own business, so it stays last and untouched.
    errors: dict[int, BaseException] = {}
    for chain in chains:
        for error in chain:
            if error is handling and errors:
                break
            errors.setdefault(id(error), error)
    if len(errors) > 1:
        ours = {*errors, id(handling), id(None)}
        for key, error in errors.items():
            if _is_shared(error, ours):
                errors[key] = _copy(error)
    first, *others = errors.values()
    if not others and first.__context__ is handling:
        return Failure(first)
    for later, earlier in zip([first, *others], [*others, handling]):
        # `first` may be the very error that is being handled, and must not lead back to itself.
        _link(later, None if earlier is first else earlier)
    return Failure(first)


def _is_shared(error: BaseException, ours: set[int]) -> bool:
    """Whether another call has linked it. `ours` has the ids of this call's errors."""
    link = _link_of(error)
    return _SHARED in vars(error) or (link is not None and id(link.given) not in ours)


def _copy(error: BaseException) -> BaseException:
    """A twin for this call to link, as another caller may still hold the error itself."""
    twin = rebuilt(taken_apart(error), error)
    vars(twin).pop(_SHARED, None)
    if "__notes__" in vars(error):
        vars(twin)["__notes__"] = [*error.__notes__]
    for name in ("__cause__", "__context__", "__suppress_context__"):
        object.__setattr__(twin, name, getattr(error, name))
    twin.__traceback__ = error.__traceback__
    if _link_of(error) is None:  # Or else each raise would add one more call's frames to it.
        error.__traceback__ = None
    return twin


def _link(error: BaseException, context: BaseException | None) -> None:
    link = _Link()
    link.own = _own_context(error)
    link.given = context
    link.made_at = error.__traceback__
    vars(error)[_KEY] = link
    error.__context__ = context


def _link_of(error: BaseException) -> _Link | None:
    link = vars(error).get(_KEY)
    return link if isinstance(link, _Link) else None


def _own_context(error: BaseException) -> BaseException | None:
    link = _link_of(error)
    if link is not None and error.__context__ is link.given:
        return link.own
    return error.__context__  # It was never linked, or Python has given it another since.


def unlink_if_raised_anew(error: BaseException) -> None:
    """If `error`, or one of its causes, was linked in another call, give it back its own causes."""
    for cause in causes(error):
        link = _link_of(cause)
        if link is None:
            continue
        if was_raised_anew(cause, link.made_at):
            for each in causes(cause):
                each.__context__ = _own_context(each)
                vars(each).pop(_KEY, None)
            vars(cause)[_SHARED] = True
        return  # The rest were linked along with it.


def keep_links(error: BaseException) -> None:
    """Call this after shortening a traceback, which would otherwise pass for a new raise."""
    if (link := _link_of(error)) is not None:
        link.made_at = error.__traceback__


def was_raised_anew(error: BaseException, since: TracebackType | None) -> bool:
    """Whether the program has raised this same object again, since it had that traceback."""
    if since is None:  # It has come from another process, or has not been raised yet.
        return False
    later = [*takewhile(lambda entry: entry is not since, entries_of(error))]
    if not later:
        return error.__traceback__ is None
    if later[-1].tb_next is None:  # The old traceback is gone: a future begins one for each caller.
        return True
    frames = [entry.tb_frame for entry in later]
    # `raise error` in the block that caught it only passes it on.
    return any(is_a_raise(entry) and frames.count(entry.tb_frame) == 1 for entry in later)


def is_a_raise(entry: TracebackType) -> bool:
    """Whether it is a `raise` statement of the program's."""
    return not is_ours(entry) and entry.tb_frame.f_code.co_code[entry.tb_lasti] == _RAISE


def entries_of(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def is_ours(entry: TracebackType) -> bool:
    """Whether it is a frame of lcel's. The laws do not count: they use it as any program does."""
    module = str(entry.tb_frame.f_globals.get("__name__"))
    return module.startswith("lcel.") and not module.startswith("lcel.laws.")

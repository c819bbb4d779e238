"""The cancel token: how a caller that has left keeps its threads from starting further steps.

Async work is cancelled by asyncio. Sync work cannot be, so it asks the token between steps. The
token is in a context variable, and so reaches the calls that a step makes too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from threading import Event
from typing import Final, Self


class Cancelled(BaseException):
    """Ends sync work whose caller has left. It is no `Exception`, so nothing retries it."""


class Suspended(BaseException):
    """Ends work that will be taken up again. Work beside it finishes, or it would be done twice."""


class CancelToken:
    """For the length of its `with` block, it is cancelled along with the token around it."""

    __slots__ = ("_is_given_up", "_listeners", "_parent", "is_cancelled")

    def __init__(self, parent: CancelToken | None) -> None:
        self._parent = parent
        self._listeners: set[Callable[[], object]] = set()
        self.is_cancelled: bool = False
        self._is_given_up = False

    def __enter__(self) -> Self:
        if self._parent is not None:
            self._parent._listeners.add(self.cancel)
            # Read after we listen, so that a cancellation between the two lines is not missed.
            self.is_cancelled |= self._parent.is_cancelled
        return self

    def __exit__(self, *_: object) -> None:
        if self._parent is not None:
            self._parent._listeners.discard(self.cancel)

    def context(self) -> Context:
        """A copy of the current context, in which this is the token."""
        context = copy_context()
        context.run(_current.set, self)
        return context

    def cancel(self) -> None:
        self.is_cancelled = True
        # A copy, since other threads enter and leave their blocks meanwhile.
        for listener in self._listeners.copy():
            listener()

    def give_up(self) -> None:
        """Cancel work that may be stuck for ever, so that not even the program's exit waits."""
        self._is_given_up = True
        self.cancel()

    def is_given_up(self) -> bool:
        return self._is_given_up or (self._parent is not None and self._parent.is_given_up())


_current: Final = ContextVar("lcel.cancel", default=CancelToken(None))  # noqa: B039
current_token: Final = _current.get


def new_token() -> CancelToken:
    return CancelToken(current_token())


def stop_if_cancelled() -> None:
    if current_token().is_cancelled:
        raise Cancelled


def is_interrupt(error: BaseException) -> bool:
    """Whether the whole program is being stopped. After any other error, begun work finishes."""
    return isinstance(error, KeyboardInterrupt | SystemExit)


@contextmanager
def on_cancel(wake: Callable[[], object]) -> Iterator[None]:
    """Around a wait that only another thread can end: the one that cancels calls `wake`."""
    with new_token() as token:
        token._listeners.add(wake)
        if token.is_cancelled:
            raise Cancelled
        yield


def sleep(seconds: float) -> None:
    """`time.sleep`, cut short by the token."""
    woken = Event()
    with on_cancel(woken.set):
        if woken.wait(seconds):
            raise Cancelled

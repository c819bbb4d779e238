"""One call of a graph, during which something may go wrong."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from itertools import count
from threading import Event, Lock
from typing import Any, Final, NamedTuple

from hypothesis import strategies as st

from lcel import Runnable, RunnableConfig, RunnableLambda
from lcel.graph import Saver
from lcel.graph.storage.holds import Newest, can_append_both
from lcel.laws.base import require
from lcel.laws.probe import PATIENCE, Injected

_TIMEOUT: Final = 0.05


class Way(NamedTuple):
    """How a call is made. Its mishap comes at job number `at`, or a crash at that write."""

    mishap: str | None = None
    at: int = 0
    is_async: bool = False
    max_concurrency: int = 1


_CRASHES: Final = ("crash before a write", "crash after a write")
_IN_A_JOB: Final = ("error", "timeout", "cancellation", "deletion", "second worker")
_MANNERS: Final = (st.booleans(), st.sampled_from([1, 8]))

WAYS: Final = st.one_of(
    st.builds(Way, st.none(), st.just(0), *_MANNERS),
    st.builds(Way, st.sampled_from(_CRASHES), st.integers(0, 12), *_MANNERS),
    st.builds(Way, st.sampled_from(_IN_A_JOB), st.integers(0, 3), *_MANNERS),
)


class GraphCall:
    """One call, made in one `way`. `meddle` brings about a deletion or a second worker."""

    def __init__(self, way: Way, meddle: Callable[[str], None]) -> None:
        self.way: Way = way
        self._meddle = meddle
        self._jobs = count()
        self._writes = count()
        self._cancel: Callable[[], object] = lambda: None
        self.has_struck: bool = False
        self.is_over: Event = Event()

    def make(self, app: Runnable[Any, Any], input: object, config: RunnableConfig) -> Any:
        """The output, or the error."""
        config = {**config, "max_concurrency": self.way.max_concurrency}
        token = current_call.set(self)
        try:
            if self.way.is_async or self.way.mishap == "cancellation":
                return asyncio.run(self._awaited(app, input, config))
            if self.way.mishap == "timeout":
                return self._timed(app, input, config)
            return app.invoke(input, config)
        except (Exception, asyncio.CancelledError) as error:
            self.has_struck |= self.way.mishap == "timeout" and isinstance(error, TimeoutError)
            return error
        finally:
            self.is_over.set()
            current_call.reset(token)

    async def _awaited(self, app: Runnable[Any, Any], input: object, config: RunnableConfig) -> Any:
        step = app.with_timeout(_TIMEOUT) if self.way.mishap == "timeout" else app
        task = asyncio.ensure_future(step.ainvoke(input, config))
        self._cancel = lambda: task.get_loop().call_soon_threadsafe(task.cancel)
        return await task

    def _timed(self, app: Runnable[Any, Any], input: object, config: RunnableConfig) -> Any:
        """Call under a timeout, and wait for the thread that it leaves before the next move."""
        running = Lock()

        def run(_: None) -> Any:
            with running:
                return app.invoke(input, config)

        try:
            return RunnableLambda(run).with_timeout(_TIMEOUT).invoke(None)
        finally:
            self.is_over.set()
            require(running.acquire(timeout=PATIENCE), "A run goes on after its timeout.")
            running.release()

    def before_a_job(self) -> None:
        """Bring about the mishap, if this is the job that it waits for."""
        mishap = self.way.mishap
        if mishap not in _IN_A_JOB or next(self._jobs) != self.way.at or self.is_over.is_set():
            return
        self.has_struck = True
        if mishap == "error":
            raise Injected("error")
        if mishap == "cancellation":
            self._cancel()
        if mishap in ("cancellation", "timeout"):
            self.is_over.wait(PATIENCE)  # The job outlasts its call, so its result comes late.
        else:
            self._meddle(mishap)

    def write(self, append: Callable[[], bool]) -> bool:
        """A process that has crashed writes nothing more."""
        if self.way.mishap not in _CRASHES or next(self._writes) < self.way.at:
            return append()
        if not self.has_struck and self.way.mishap == "crash after a write":
            append()
        self.has_struck = True
        raise Injected("crash")


current_call: Final = ContextVar[GraphCall | None]("lcel.laws.call", default=None)


class WatchedSaver:
    """It notes what a saver has taken, and lets the current call crash at a write."""

    def __init__(self, saver: Saver) -> None:
        self._saver = saver
        self._lock = Lock()
        self.tokens: set[str] = set()
        self.namespaces: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._saver, name)

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        append = partial(self._saver.append, thread_id, namespace, position, record)
        return self._watched(append, namespace, [record])

    @property
    def _plain_append(self) -> object:
        """A saver that commits two records at once is to do so under the laws too."""
        return self.append if can_append_both(self._saver) else None

    def _append_both(
        self, thread_id: str, namespace: str, position: int, texts: Sequence[str], newest: Newest
    ) -> bool:
        saver: Any = self._saver
        append = partial(saver._append_both, thread_id, namespace, position, texts, newest)
        return self._watched(append, namespace, texts)

    def _watched(self, append: Callable[[], bool], namespace: str, records: Sequence[str]) -> bool:
        def noting() -> bool:
            with self._lock:
                if is_taken := append():
                    self.tokens.update(re.findall("<[^<>]+>", "".join(records)))
                    self.namespaces.add(namespace)
                return is_taken

        call = current_call.get()
        return noting() if call is None else call.write(noting)

    def records(self, thread_id: str, namespace: str) -> Any:
        return self._saver.records(thread_id, namespace)

    def delete_thread(self, thread_id: str) -> None:
        with self._lock:
            self._saver.delete_thread(thread_id)

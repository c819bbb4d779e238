"""The threads that every call shares.

There is no cap, under which nested fan-outs would deadlock. Nor is it the standard pool, which on
Python 3.12 loses count of its idle threads, and at exit waits for work that will never end.
"""

from __future__ import annotations

import atexit
import os
import sys
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import Context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread, current_thread
from typing import Final

from lcel.concurrency.cancel import CancelToken, current_token
from lcel.concurrency.outcomes import Outcome, capture
from lcel.concurrency.strands import current_strand, enlist

IDLE_SECONDS: Final = 60
"""How long a thread waits for another job before it ends."""


class _Pool:
    def __init__(self) -> None:
        self._lock = Lock()
        # Each item wakes one thread. With a `Condition`, a hop to a thread is a tenth slower.
        self._bell: SimpleQueue[None] = SimpleQueue()
        # The jobs that no thread has taken, oldest first. A queue could not give one back.
        self._waiting: OrderedDict[Future[Outcome], Callable[[], Outcome]] = OrderedDict()
        # Those and the running ones, for `finish`. Each has the token of the call that began it.
        self._unfinished: dict[Future[Outcome], CancelToken] = {}
        # The threads that will take a job, counted from their start so that none is started twice.
        self._idle = 0

    def submit(self, function: Callable[..., object], *args: object) -> Future[Outcome]:
        """Begin `function(*args)` on an idle thread, or else on a new one."""
        if sys.is_finalizing():
            raise RuntimeError("The interpreter is exiting, so no step can start on a thread.")
        job: Future[Outcome] = Future()
        with self._lock:
            if len(self._waiting) >= self._idle:  # Each idle thread is spoken for.
                # Without the GIL a thread inherits a context, which would outlive its call.
                Context().run(Thread(target=self._work, name="lcel", daemon=True).start)
                self._idle += 1
            self._waiting[job] = partial(_work_for, current_strand(), function, *args)
            self._unfinished[job] = current_token()
            self._bell.put(None)
        return job

    def withdraw(self, job: Future[Outcome]) -> bool:
        """Take a job back, if no thread has taken it."""
        with self._lock:
            is_waiting = self._waiting.pop(job, None) is not None
            if is_waiting:
                del self._unfinished[job]
            return is_waiting

    def _work(self) -> None:
        while self._do_one():
            pass

    def _do_one(self) -> bool:
        """False if no job came. It is a call of its own, so that an idle thread holds no result."""
        taken = self._take()
        if taken is None:
            return False
        job, call = taken
        if job.set_running_or_notify_cancel():
            job.set_result(call())
        with self._lock:
            del self._unfinished[job]
            self._idle += 1
        return True

    def _take(self) -> tuple[Future[Outcome], Callable[[], Outcome]] | None:
        """Wait for a job. The bell may ring for one that is taken or withdrawn by then."""
        has_waited_in_vain = False
        while True:
            with self._lock:
                if self._waiting:
                    self._idle -= 1
                    return self._waiting.popitem(last=False)
                if has_waited_in_vain:
                    self._idle -= 1
                    return None
            try:
                self._bell.get(timeout=IDLE_SECONDS)
            except Empty:
                has_waited_in_vain = True

    def finish(self) -> None:
        """Wait for the jobs that a cancelled call has left, unless it gave them up."""
        wait([job for job, token in self._unfinished.copy().items() if not token.is_given_up()])


def _work_for(strand: object, function: Callable[..., object], *args: object) -> Outcome:
    enlist(current_thread(), strand)
    return capture(function, *args)


def after_fork(action: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


pool: Final = _Pool()
after_fork(partial(_Pool.__init__, pool))  # A child has none of its parent's threads.
atexit.register(pool.finish)

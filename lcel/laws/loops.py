"""The event loop on which a law makes its async calls."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Final

from lcel.concurrency.outcomes import logger
from lcel.concurrency.tasks import stop

_this_thread: Final = threading.local()


def on_one_loop(check: Callable[[], object]) -> None:
    """Give all calls in `check` one loop, as a step that holds a semaphore or a client needs.

    It gets a new thread, since the caller's may have a loop running. The errors that it provokes
    are still logged, but no longer printed for want of a handler.
    """
    __tracebackhide__ = True

    def work() -> None:
        with asyncio.Runner() as _this_thread.runner:
            check()

    logger.addHandler(quiet := logging.NullHandler())
    try:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(copy_context().run, work).result()
    finally:
        logger.removeHandler(quiet)


def run(call: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run`, on the loop of the check if there is one."""
    runner: asyncio.Runner | None = getattr(_this_thread, "runner", None)
    if runner is None:
        return asyncio.run(call)
    runner.run(call, context=copy_context())
    # As `asyncio.run` would, so that what one call leaves is not held against the next.
    if left := asyncio.all_tasks(runner.get_loop()):
        runner.run(stop(left))
    return None

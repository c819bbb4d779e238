"""After Ctrl-C, a call's other threads start no further step."""

import signal
import sys
import threading
from contextlib import suppress

import pytest

from lcel import RunnableLambda, RunnableParallel
from lcel.concurrency import cancel
from tests.support import PATIENCE


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A shell starts a background job with SIGINT ignored, and Python leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def wait_until_cancelled():
    with suppress(cancel.Cancelled):
        cancel.sleep(PATIENCE)


def test_after_ctrl_c_a_batch_starts_no_further_step_on_its_other_threads(threads_end):
    begun, later = threading.Event(), []

    def first(n):
        if threading.current_thread() is threading.main_thread():
            assert begun.wait(PATIENCE)
            signal.raise_signal(signal.SIGINT)
        begun.set()
        wait_until_cancelled()
        return n

    with pytest.raises(KeyboardInterrupt):
        (RunnableLambda(first) | later.append).batch([1, 2])
    threads_end()
    assert later == []


def test_ctrl_c_while_a_parallel_waits_for_a_branch_stops_that_branch(threads_end):
    begun, later = threading.Event(), []

    def interrupt_the_next_wait(frame, event, _):
        if event == "call" and frame.f_code is threading.Condition.wait.__code__:
            signal.raise_signal(signal.SIGINT)  # An error also removes this hook.

    def quick(n):
        assert begun.wait(PATIENCE)
        sys.setprofile(interrupt_the_next_wait)

    def slow(n):
        begun.set()
        wait_until_cancelled()

    try:
        with pytest.raises(KeyboardInterrupt):
            RunnableParallel(a=quick, b=RunnableLambda(slow) | later.append).invoke(1)
    finally:
        sys.setprofile(None)
    threads_end()
    assert later == []

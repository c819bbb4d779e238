"""An error that cannot be raised, because the call was cut short, is logged."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lcel import RunnableGenerator, RunnableLambda, RunnablePassthrough, aadd, run_in_executor
from lcel.laws.steps import Bulk
from tests.support import Recorder, bounded, fail


def logged(caplog):
    return [repr(record.exc_info[1]) for record in caplog.records]


async def cancel_once(began, call):
    task = asyncio.ensure_future(call)
    await began.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


def fail_or_interrupt(x):
    raise KeyError(x) if x == "fail" else KeyboardInterrupt


@pytest.mark.parametrize(
    "step",
    [RunnableLambda(fail_or_interrupt), fail_or_interrupt | Bulk()],
    ids=["one by one", "in rounds"],
)
def test_an_interrupted_batch_logs_the_errors_that_it_had_collected(step, caplog):
    with pytest.raises(KeyboardInterrupt):
        step.batch(["fail", "stop"], {"max_concurrency": 1}, return_exceptions=True)
    assert logged(caplog) == ["KeyError('fail')"]


@bounded
async def test_a_cancelled_batch_logs_the_errors_of_earlier_rounds(caplog):
    began = asyncio.Event()

    async def first(x):
        return fail(x) if x == "fail" else x

    async def last(x):
        began.set()
        await asyncio.Event().wait()

    await cancel_once(began, (first | Bulk() | last).abatch(["fail", "wait"]))
    assert logged(caplog) == ["KeyError('fail')"]


def test_an_interrupt_in_a_handler_does_not_hide_the_error_that_it_was_told(caplog):
    class Interrupted(Recorder):
        def on_chain_error(self, error, *, parent_run_id, **kwargs):
            if parent_run_id is None:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        (fail | Bulk()).batch(["a"], {"callbacks": [Interrupted()]})
    assert logged(caplog) == ["KeyError('a')"]


@bounded
async def test_an_error_in_a_shared_input_that_no_reader_waits_for_is_logged(caplog):
    began = asyncio.Event()

    async def source(_):
        try:
            yield "x"
            began.set()
            await asyncio.Event().wait()
        finally:
            raise KeyError("while closing")

    both = RunnableGenerator(source) | {"a": RunnablePassthrough(), "b": RunnablePassthrough()}
    await cancel_once(began, aadd(both.astream(None)))
    assert logged(caplog) == ["KeyError('while closing')"]


@bounded
async def test_a_thread_that_fails_after_its_caller_was_cancelled_is_logged(caplog):
    began, go = asyncio.Event(), threading.Event()
    loop = asyncio.get_running_loop()

    def late():
        loop.call_soon_threadsafe(began.set)
        go.wait()
        raise KeyError("late")

    with ThreadPoolExecutor(1) as pool:
        await cancel_once(began, run_in_executor(pool, late))
        go.set()
    assert logged(caplog) == ["KeyError('late')"]


@bounded
async def test_an_error_that_was_raised_is_not_logged_as_well(caplog):
    async def failing():
        yield "a"
        raise KeyError

    with pytest.raises(KeyError):
        await aadd(RunnablePassthrough().with_retry().atransform(failing()))
    assert caplog.records == []


def test_the_error_that_is_logged_is_the_one_that_the_step_raised(caplog):
    def translate(x):
        try:
            fail_or_interrupt(x)
        except KeyError as error:
            raise ValueError(x) from error

    with pytest.raises(KeyboardInterrupt):
        step = RunnableLambda(translate)
        step.batch(["fail", "stop"], {"max_concurrency": 1}, return_exceptions=True)
    assert logged(caplog) == ["ValueError('fail')"]

"""Faults in retries, fallbacks, routing and argument checks."""

import asyncio
from collections import Counter

import pytest

from lcel import (
    RouterRunnable,
    RunnableLambda,
    RunnablePassthrough,
)
from tests.support import PATIENCE, Stuck, bounded, call, fail, inc, modes, output, retrying, source


@modes("batch", "abatch")
@bounded
def test_retry_batch_keeps_input_order(mode):
    """An item that needed a second attempt keeps its place, and only it is rerun."""
    calls = []

    def flaky(word):
        calls.append(word)
        if word == "b" and calls.count("b") == 1:
            raise KeyError(word)
        return word.upper()

    assert call(retrying(RunnableLambda(flaky)), mode, list("abc")) == list("ABC")
    assert Counter(calls) == {"a": 1, "b": 2, "c": 1}


@modes("batch", "abatch")
@bounded
def test_retry_batch_never_hands_out_another_items_result(mode):
    """An item that fails every attempt gets its own error, not a neighbour's output."""
    calls = []

    def flaky(word):
        calls.append(word)
        if word == "broken" or calls.count(word) == 1:
            raise KeyError(word)
        return word.upper()

    step = retrying(RunnableLambda(flaky), stop_after_attempt=2)
    late, broken = call(step, mode, ["late", "broken"], return_exceptions=True)
    assert late == "LATE"
    assert isinstance(broken, KeyError)


@modes("batch", "abatch")
@bounded
def test_retry_batch_judges_each_error_separately(mode):
    """An error that is not retryable is tried once, whatever its neighbours raise."""
    calls = []

    def raising(kind):
        calls.append(kind)
        raise kind()

    step = retrying(RunnableLambda(raising), retry_if_exception_type=(OSError,))
    call(step, mode, [OSError, KeyError], return_exceptions=True)
    assert Counter(calls) == {OSError: 3, KeyError: 1}


@modes("stream", "astream")
@bounded
def test_retry_never_replays_a_partly_delivered_stream(mode):
    """A stream that fails after its first chunk raises and is not started again."""
    attempts = []

    def breaks_midway():
        attempts.append(1)
        yield "a"
        raise KeyError("midway")

    with pytest.raises(KeyError):
        call(retrying(source(breaks_midway)), mode, 0)
    assert len(attempts) == 1


@modes("invoke", "batch")
@bounded
def test_falsy_exception_is_not_mistaken_for_success(mode):
    """An error whose truth value is False is still raised, not turned into None."""

    class ProblemsError(Exception):
        def __len__(self):
            return 0

    def broken(_):
        raise ProblemsError

    with pytest.raises(ProblemsError):
        output(RunnableLambda(broken), mode, 0)


@bounded
def test_zero_attempts_does_not_mean_forever():
    """`stop_after_attempt=0` is rejected or tries at most once."""
    calls = []

    def broken(x):
        calls.append(x)
        if len(calls) < 20:
            raise ValueError(x)

    with pytest.raises(ValueError):
        retrying(RunnableLambda(broken), stop_after_attempt=0).invoke(1)
    assert len(calls) <= 1


@modes("invoke", "stream")
@bounded
def test_keyboard_interrupt_is_neither_retried_nor_handled(mode):
    """Ctrl-C passes straight through retries and fallbacks."""
    calls = []

    def interrupted(x):
        calls.append("primary")
        raise KeyboardInterrupt

    step = retrying(RunnableLambda(interrupted))
    with pytest.raises(KeyboardInterrupt):
        call(step.with_fallbacks([RunnableLambda(calls.append)]), mode, "fallback")
    assert calls == ["primary"]


@bounded
async def test_cancellation_is_neither_retried_nor_handled():
    """Cancelling a call stops the running step and starts no other attempt."""
    stuck = Stuck()
    step = retrying(stuck.step).with_fallbacks([stuck.step])
    task = asyncio.ensure_future(step.ainvoke("go"))
    await asyncio.wait_for(stuck.started.wait(), PATIENCE)
    task.cancel()
    await asyncio.wait([task], timeout=PATIENCE)
    assert task.cancelled()
    await asyncio.wait_for(stuck.stopped.wait(), PATIENCE)
    assert stuck.calls == 1


@modes("stream", "astream")
@bounded
def test_fallbacks_stream_and_switch_only_before_the_first_chunk(mode):
    """A fallback streams chunk by chunk, and is never spliced onto partial output."""

    def breaks_midway():
        yield "a"
        raise KeyError("midway")

    spare = source(lambda: "xyz")
    assert call(RunnableLambda(fail).with_fallbacks([spare]), mode, 0) == list("xyz")
    with pytest.raises(KeyError):
        call(source(breaks_midway).with_fallbacks([spare]), mode, 0)


@modes("stream", "astream")
@bounded
def test_empty_stream_does_not_trigger_a_fallback(mode):
    """A stream that ends without a chunk has succeeded."""
    step = source(list).with_fallbacks([source(lambda: "spare")])
    assert call(step, mode, 0) == []


@modes("stream", "astream")
@bounded
def test_a_failure_upstream_is_not_taken_for_the_steps_own(mode):
    judged = []
    step = (RunnablePassthrough() | inc).with_retry(retry_if_exception_type=judged.append)
    with pytest.raises(ZeroDivisionError):
        call(source(lambda: (1 / n for n in (1, 0))) | step, mode, 0)
    assert judged == []


@modes("invoke", "abatch", "stream")
@bounded
def test_exception_key_leaves_the_callers_input_alone(mode):
    """The fallback sees the error in a copy of the input."""
    report = RunnableLambda(lambda d: type(d["error"]).__name__)
    step = RunnableLambda(fail).with_fallbacks([report], exception_key="error")
    question = {"text": "hi"}
    assert output(step, mode, question) == "KeyError"
    assert question == {"text": "hi"}


@bounded
def test_stop_iteration_in_a_step_does_not_hang_async_callers():
    """A stray StopIteration from a sync step reaches `ainvoke` as RuntimeError."""
    with pytest.raises(RuntimeError):
        call(RunnableLambda(lambda items: next(iter(items))), "ainvoke", [])


@modes("batch", "abatch", "invoke", "ainvoke", "stream", "astream")
@bounded
def test_router_forwards_keyword_arguments(mode):
    """Keyword arguments reach the chosen route through every method."""
    router = RouterRunnable({"scale": RunnableLambda(lambda x, by=1: x * by)})
    assert output(router, mode, {"key": "scale", "input": 2}, by=5) == 10


@modes("batch", "abatch")
@bounded
def test_zero_max_concurrency_is_rejected(mode):
    """`max_concurrency=0` raises instead of waiting for a slot that never comes."""
    with pytest.raises(ValueError):
        call(RunnableLambda(inc), mode, [1, 2], {"max_concurrency": 0})


@modes("batch", "abatch", "batch_as_completed", "abatch_as_completed")
@bounded
def test_config_list_of_the_wrong_length_is_rejected(mode):
    """A short config list raises before any input is run."""
    calls = []
    with pytest.raises(ValueError):
        call(RunnableLambda(calls.append), mode, [1, 2, 3], [{}, {}])
    assert calls == []


@bounded
def test_non_callable_step_is_rejected_when_the_chain_is_built():
    """A value that cannot be a step is a TypeError at once, not at run time."""
    step = RunnableLambda(inc)
    for build in (
        lambda: step | 3,
        lambda: "text" | step,
        lambda: step | {"key": None},
        lambda: RunnableLambda(3),
    ):
        with pytest.raises(TypeError):
            build()

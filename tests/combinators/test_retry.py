"""`with_retry` and `RunnableRetry`."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import pytest

from lcel import Runnable, RunnableConfig, RunnableLambda, RunnableRetry
from lcel.laws.steps import Bulk
from tests.support import call, fail, modes, output

both_invokes = pytest.mark.parametrize(
    "invoke",
    [
        lambda runnable, value: runnable.invoke(value),
        lambda runnable, value: asyncio.run(runnable.ainvoke(value)),
    ],
    ids=["invoke", "ainvoke"],
)
Invoke = Callable[[Runnable[Any, Any], Any], Any]


def flaky(failures: int) -> tuple[Runnable[str, str], list[str]]:
    """A runnable that fails its first calls, and the input of each call."""
    calls: list[str] = []

    def connect(host: str) -> str:
        calls.append(host)
        if len(calls) <= failures:
            raise ConnectionError(len(calls))
        return f"reached {host}"

    return RunnableLambda(connect), calls


@both_invokes
def test_retrying_stops_at_the_first_success(invoke: Invoke) -> None:
    step, calls = flaky(failures=2)
    retrying = step.with_retry(
        retry_if_exception_type=(ConnectionError,),
        stop_after_attempt=9,
        wait_exponential_jitter=False,
    )

    assert invoke(retrying, "db") == "reached db"
    assert len(calls) == 3


@both_invokes
def test_the_limit_counts_the_first_call_and_the_last_error_is_raised(
    invoke: Invoke,
) -> None:
    step, calls = flaky(failures=2)
    retrying = step.with_retry(stop_after_attempt=2, wait_exponential_jitter=False)

    with pytest.raises(ConnectionError) as caught:
        invoke(retrying, "db")

    assert caught.value.args == (2,)
    assert len(calls) == 2


@pytest.mark.parametrize(("listed", "attempts"), [(KeyError, 1), (OSError, 3)])
def test_only_listed_exceptions_and_their_subclasses_are_retried(
    listed: type[Exception], attempts: int
) -> None:
    step, calls = flaky(failures=9)
    retrying = step.with_retry(retry_if_exception_type=(listed,), wait_exponential_jitter=False)

    with pytest.raises(ConnectionError):
        retrying.invoke("db")

    assert len(calls) == attempts


def test_the_constructor_calls_the_limit_max_attempt_number() -> None:
    def build(attempts: int) -> Runnable[str, str]:
        return RunnableRetry(
            bound=flaky(failures=2)[0],
            max_attempt_number=attempts,
            retry_exception_types=(ConnectionError,),
            wait_exponential_jitter=False,
        )

    with pytest.raises(ConnectionError):
        build(2).invoke("db")
    assert build(3).invoke("db") == "reached db"


def test_the_default_policy_is_three_attempts_with_backoff_on_any_exception() -> None:
    step, _ = flaky(failures=0)

    for retrying in (step.with_retry(), RunnableRetry(bound=step)):
        assert isinstance(retrying, RunnableRetry)
        assert retrying.bound is step
        assert retrying.max_attempt_number == 3
        assert retrying.retry_exception_types == (Exception,)
        assert retrying.wait_exponential_jitter is True
        assert retrying.exponential_jitter_params is None


def test_a_retry_also_binds_keywords_and_config() -> None:
    def report(n: int, config: RunnableConfig, **kwargs: Any) -> Any:
        return n, config["tags"], kwargs

    retrying = RunnableRetry(bound=RunnableLambda(report), kwargs={"a": 1}, config={"tags": ["t"]})

    assert retrying.invoke(0, b=2) == (0, ["t"], {"a": 1, "b": 2})


def test_waits_double_from_a_second_with_up_to_one_more_unless_turned_off(waits) -> None:
    flaky(failures=1)[0].with_retry(wait_exponential_jitter=False).invoke("db")
    flaky(failures=3)[0].with_retry(stop_after_attempt=4).invoke("db")

    assert [0 < wait - least <= 1 for wait, least in zip(waits, [1, 2, 4], strict=True)] == [
        True
    ] * 3


@modes()
@pytest.mark.parametrize("last", [str, Bulk()], ids=["plain", "bulk"])
def test_waits_grow_exponentially_up_to_the_cap(waits, mode, last) -> None:
    backoff = {"initial": 2, "exp_base": 3, "max": 10, "jitter": 0}
    step = (flaky(failures=3)[0] | last).with_retry(
        exponential_jitter_params=backoff, stop_after_attempt=4
    )

    call(step, mode, ["db"] if "batch" in mode else "db")

    assert [wait for wait in waits if wait] == [2, 6, 10]


@pytest.mark.parametrize("mode", ["batch", "abatch"])
def test_a_batch_retries_only_the_inputs_that_failed(mode: str) -> None:
    calls: Counter[int] = Counter()

    def fail_n_times(n: int) -> int:
        calls[n] += 1
        if calls[n] <= n:
            raise TimeoutError(n)
        return n * 10

    retrying = RunnableLambda(fail_n_times).with_retry(wait_exponential_jitter=False)

    job = getattr(retrying, mode)([9, 0, 1], return_exceptions=True)
    hopeless, *recovered = asyncio.run(job) if mode == "abatch" else job

    assert isinstance(hopeless, TimeoutError)
    assert recovered == [0, 10]
    assert calls == {9: 3, 0: 1, 1: 2}


def test_a_stream_that_has_delivered_a_chunk_is_never_restarted() -> None:
    calls: list[str] = []

    def break_off(text: str) -> Iterator[str]:
        calls.append(text)
        yield text
        raise ConnectionError

    retrying = RunnableLambda(break_off).with_retry(wait_exponential_jitter=False)

    for stream in (retrying.stream("a"), retrying.transform(iter("a"))):
        assert next(stream) == "a"
        with pytest.raises(ConnectionError):
            next(stream)
    assert calls == ["a", "a"]


@pytest.mark.parametrize("mode", ["stream", "astream"])
def test_a_stream_is_retried_until_its_first_chunk_and_not_after(mode: str) -> None:
    sent_before_failing = ["", "ab", "never reached"]
    received: list[str] = []

    def break_off(_: None) -> Iterator[str]:
        sent = sent_before_failing.pop(0)
        yield from sent
        raise ConnectionError(sent)

    async def abreak_off(_: None) -> AsyncIterator[str]:
        for chunk in break_off(None):
            yield chunk

    step = RunnableLambda(break_off, afunc=abreak_off)
    retrying = step.with_retry(wait_exponential_jitter=False)

    async def areceive() -> None:
        async for chunk in retrying.astream(None):
            received.append(chunk)

    with pytest.raises(ConnectionError) as caught:
        if mode == "astream":
            asyncio.run(areceive())
        else:
            received.extend(retrying.stream(None))

    assert received == ["a", "b"]
    assert caught.value.args == ("ab",)
    assert sent_before_failing == ["never reached"]


@modes()
def test_an_error_in_the_predicate_reaches_the_caller(mode):
    step = RunnableLambda(fail).with_retry(retry_if_exception_type=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        output(step, mode, "x")

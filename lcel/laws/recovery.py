"""Laws of retries, fallbacks, results and limits."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from time import monotonic
from typing import Any

from hypothesis import strategies as st
from returns.result import Failure, Success

from lcel import (
    Runnable,
    RunnableBinding,
    RunnableGenerator,
    RunnableLambda,
    RunnablePassthrough,
    RunnablePick,
)
from lcel.combinators.recovery import RunnableRetry, waits
from lcel.concurrency.links import causes
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import STREAMS, Raised, behave_alike, comparable, outcome, see
from lcel.laws.probe import Probe
from lcel.laws.strategies import chunk_streams, modes, pipelines, texts

_ATTEMPTS = st.integers(1, 4)


def retried(step: Runnable, attempts: int, on: type[Exception] = Exception) -> Runnable:
    return step.with_retry(
        stop_after_attempt=attempts, retry_if_exception_type=(on,), wait_exponential_jitter=False
    )


def _work(step: Runnable, mode: str, x: str) -> Counter[str]:
    """How often each function inside `step` starts or yields."""
    with Probe().watching() as watcher:
        see(step, mode, [x])
    return Counter(watcher.points)


@law(step=pipelines(), mode=modes(), x=texts())
def one_attempt_is_no_retry(step: Runnable, mode: str, x: str) -> None:
    """`step.with_retry(stop_after_attempt=1)` = `step`."""
    behave_alike(retried(step, 1), step, mode, x)


@law(
    preset=st.sampled_from([{"kwargs": {"suffix": "1"}}, {"config": {"tags": ["r"]}}]),
    mode=modes(),
    x=texts(),
)
def retry_is_a_binding(preset: dict[str, Any], mode: str, x: str) -> None:
    """`RunnableRetry` presets `kwargs` and `config` as `RunnableBinding` does."""
    a = RunnableLambda(steps.sign, steps.asign)
    behave_alike(RunnableRetry(bound=a, **preset), RunnableBinding(bound=a, **preset), mode, x)


@law(step=pipelines("never"), attempts=_ATTEMPTS, mode=modes(), x=texts())
def success_is_never_retried(step: Runnable, attempts: int, mode: str, x: str) -> None:
    """Around a step that succeeds, a retry or a fallback runs nothing more."""
    guarded = retried(step, attempts).with_fallbacks([RunnableLambda(steps.flip)])
    agree(_work(guarded, mode, x), _work(step, mode, x))


@law(failures=st.integers(0, 4), attempts=_ATTEMPTS, mode=modes())
def retry_stops_at_success_or_limit(failures: int, attempts: int, mode: str) -> None:
    """A retry calls its step until that succeeds, or `n` times, and then raises the last error."""
    flaky = steps.Flaky({"x": failures})
    expected = "x" if failures < attempts else Raised(KeyError, ("x", attempts))
    agree(outcome(retried(flaky, attempts), mode, "x"), expected)
    agree(len(flaky.calls), min(failures + 1, attempts))


@law(
    initial=st.integers(1, 3),
    exp_base=st.integers(2, 3),
    jitter=st.integers(0, 1),
    most=st.integers(1, 40),
)
def waits_grow(initial: int, exp_base: int, jitter: int, most: int) -> None:
    """The wait after attempt `n` is `initial * exp_base ** (n - 1)` plus jitter, up to `max`."""
    for n, wait in enumerate(islice(waits(initial, most, exp_base, jitter), 4)):
        least = initial * exp_base**n
        require(min(least, most) <= wait <= min(least + jitter, most), f"wait {n + 1} is {wait}")


@law(in_bulk=st.booleans(), mode=modes())
def retries_wait(in_bulk: bool, mode: str) -> None:
    """A retry starts no attempt before its wait is over."""
    flaky = steps.Flaky({"x": 2})
    began = monotonic()
    step = flaky | steps.Bulk(ending="") if in_bulk else flaky
    retry = step.with_retry(exponential_jitter_params={"initial": 0.004, "jitter": 0})
    agree(outcome(retry, mode, "x"), "x")
    require(monotonic() - began > 0.011, "it did not wait 4 ms and then 8")


@law(mode=modes(), x=texts())
def next_attempt_sees_the_last(mode: str, x: str) -> None:
    """With `exception_key`, a fallback's input holds the error or the output that was rejected."""
    first: Runnable = RunnablePick("left") | steps.refuse_a
    step: Runnable = first.with_fallbacks(
        [RunnablePick(["last"])], exception_key="last", fallback_if_result=lambda y: y == x
    )
    shown = outcome(step | repr, mode, {"left": x})
    agree(shown, repr({"last": KeyError(x) if "a" in x else x}))


@law(failures=st.integers(0, 10), m=_ATTEMPTS, n=_ATTEMPTS, mode=modes())
def nested_retries_multiply(failures: int, m: int, n: int, mode: str) -> None:
    """A retry of `m` attempts around one of `n` = a retry of `m * n`."""
    nested = steps.Flaky({"x": failures})
    flat = steps.Flaky({"x": failures})
    behave_alike(retried(retried(nested, n), m), retried(flat, m * n), mode, "x")
    agree(nested.calls, flat.calls)


@law(attempts=_ATTEMPTS, mode=modes())
def unlisted_errors_pass(attempts: int, mode: str) -> None:
    """An error of a type that is not listed is not retried, fallen back from or made a result."""
    flaky = steps.Flaky({"x": 1})
    step = retried(flaky, attempts, ValueError)
    step = step.with_fallbacks([flaky], exceptions_to_handle=(ValueError,))
    agree(outcome(step, mode, "x"), Raised(KeyError, ("x", 1)))


@law(kind=st.sampled_from([KeyError, LookupError, ValueError]), mode=modes())
def errors_are_listed_three_ways(kind: type[Exception], mode: str) -> None:
    """A retry on the class `E` = one on `(E,)` = one on `lambda e: isinstance(e, E)`."""
    for on in (kind, (kind,), lambda error: isinstance(error, kind)):
        step = steps.Flaky({"x": 1}).with_retry(
            retry_if_exception_type=on, wait_exponential_jitter=False
        )
        agree(outcome(step, mode, "x") == "x", issubclass(KeyError, kind), f"retried on {on}")


@law(
    failures=st.dictionaries(texts(), st.integers(0, 3), min_size=1, max_size=4),
    attempts=_ATTEMPTS,
    in_bulk=st.booleans(),
    mode=modes("batch", "abatch"),
)
def inputs_are_retried_alone(
    failures: dict[str, int], attempts: int, in_bulk: bool, mode: str
) -> None:
    """In a retried batch each input gets its own attempts, and its own output or error."""
    flaky = steps.Flaky(failures)
    step = retried(flaky | steps.Bulk(ending="") if in_bulk else flaky, attempts)
    expected: list[object] = []
    for x, count in failures.items():
        expected.append(x if count < attempts else Raised(KeyError, (x, attempts)))
    agree([*map(comparable, see(step, mode, [*failures], return_exceptions=True).items)], expected)
    agree(Counter(flaky.calls), {x: min(n + 1, attempts) for x, n in failures.items()})


@law(a=pipelines(), b=pipelines(), c=pipelines(), mode=modes(), x=texts())
def fallbacks_associate(a: Runnable, b: Runnable, c: Runnable, mode: str, x: str) -> None:
    """`a.with_fallbacks([b, c])` = the same three nested, to the left or to the right."""
    flat = a.with_fallbacks([b, c])
    behave_alike(a.with_fallbacks([b]).with_fallbacks([c]), flat, mode, x)
    behave_alike(a.with_fallbacks([b.with_fallbacks([c])]), flat, mode, x)


@law(a=pipelines(), b=pipelines(), mode=modes(), x=texts())
def first_to_give_anything_wins(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`a.with_fallbacks([b])` = `b` if `a` alone fails before its first chunk, and else `a`."""
    first = see(a, mode, [x])
    second = see(b, mode, [x])
    winner = next((seen for seen in (first, second) if seen.items or seen.error is None), first)
    agree(see(a.with_fallbacks([b]), mode, [x]), winner)


@law(
    failures=st.integers(0, 2),
    mode=modes("transform", "atransform"),
    chunks=chunk_streams(),
)
def retry_replays_its_input(failures: int, mode: str, chunks: list[str]) -> None:
    """A stream that fails before its first chunk is retried on all the chunks of its input."""
    step = steps.Flaky({"".join(chunks): failures})
    streaming = RunnableGenerator(steps.spell, steps.aspell) | step
    agree(see(retried(streaming, 3), mode, chunks).whole, "".join(chunks))


@law(attempts=_ATTEMPTS, mode=modes(*STREAMS))
def output_is_never_repeated(attempts: int, mode: str) -> None:
    """A stream that fails after its first chunk is not retried."""
    step = RunnableGenerator(steps.spell_until_a, steps.aspell_until_a)
    behave_alike(retried(step, attempts), step, mode, "xa")


@law(a=pipelines(), b=pipelines("never"), mode=modes(), x=texts())
def recovery_covers_only_its_step(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`a | recovering(b)` = `a | b` where `b` does not fail: an error from `a` is never handled."""
    b = RunnableGenerator(steps.spell, steps.aspell) | b | steps.same
    rescue = RunnableGenerator(steps.rescue)
    behave_alike(a | retried(b, 2).with_fallbacks([rescue]), a | b, mode, x)


@law(attempts=_ATTEMPTS, mode=modes())
def every_attempt_is_reachable(attempts: int, mode: str) -> None:
    """When all attempts fail, each one's error is on the `__context__` chain of the one raised."""
    flaky = steps.Flaky({"x": 9})
    error = see(retried(flaky, attempts).with_fallbacks([flaky]), mode, ["x"]).error
    agree(sorted(each.args[1] for each in causes(error)), [*range(1, attempts + 2)])


@law(step=pipelines(), kind=st.sampled_from([Exception, KeyError]), mode=modes(), x=texts())
def unwrap_undoes_as_result(step: Runnable, kind: type[Exception], mode: str, x: str) -> None:
    """`step.as_result(E).unwrap_result()` gives or raises what `step.invoke` does."""
    agree(outcome(step.as_result(kind).unwrap_result(), mode, x), outcome(step, "invoke", x))


@law(step=pipelines(), mode=modes(), x=texts())
def as_result_undoes_unwrap(step: Runnable, mode: str, x: str) -> None:
    """`step.unwrap_result().as_result()` = `step`, where that gives a `Result` and never raises."""
    result = outcome(step.as_result(), mode, x)
    require(not isinstance(result, Raised), f"as_result() let {result} pass")
    held = RunnableLambda(lambda _: result)
    agree(outcome(held.unwrap_result().as_result(), mode, x), result)


def _result(step: Runnable) -> Runnable:
    """A `Result` that can be compared, since its error is a name."""
    return step.as_result().recover(Exception, lambda error: Failure(steps.name_of(error)))


@law(step=pipelines(), mode=modes(), x=texts())
def success_is_identity(step: Runnable, mode: str, x: str) -> None:
    """`RunnableLambda(Success).and_then(a)` = `a` = `a.and_then(Success)`, for whole results."""
    a = _result(step)
    success = RunnableLambda(Success)
    behave_alike(success.and_then(a), a, mode, x)
    behave_alike(a.and_then(success), a, mode, x)


@law(a=pipelines(), b=pipelines(), c=pipelines(), mode=modes(), x=texts())
def and_then_associates(a: Runnable, b: Runnable, c: Runnable, mode: str, x: str) -> None:
    """`a.and_then(b).and_then(c)` = `a.and_then(b.and_then(c))`, where `a` and `b` give results."""
    a = _result(a)
    b = _result(b)
    behave_alike(a.and_then(b).and_then(c), a.and_then(b.and_then(c)), mode, x)


@law(step=pipelines(), mode=modes(), x=texts())
def failure_passes_by(step: Runnable, mode: str, x: str) -> None:
    """`.and_then(step)` gives a `Failure` back as it is, and does not start `step`."""
    failing = RunnableLambda(Failure).and_then(step)
    agree((outcome(failing, mode, x), _work(failing, mode, x)), (Failure(x), Counter()))


@law(step=pipelines("never"), mode=modes(), x=texts())
def recover_handles_only_its_class(step: Runnable, mode: str, x: str) -> None:
    """`.recover(E, step)` gives `step` an error of class `E`, and passes any other result by."""
    recovering = RunnablePassthrough[Any]().recover(str, step)
    agree(outcome(recovering, mode, Failure(x)), Success(outcome(step, "invoke", x)))
    for other in (Failure(len(x)), Success(x)):
        agree(outcome(recovering, mode, other), other)


@law(step=pipelines(), mode=modes(), x=texts())
def unreached_limits_change_nothing(step: Runnable, mode: str, x: str) -> None:
    """`step.with_timeout(t)` = `step` = `step.with_rate_limit(r)`, given a whole input and time."""
    behave_alike(step.with_timeout(3600), step, mode, x)
    behave_alike(step.with_rate_limit(1e9), step, mode, x)

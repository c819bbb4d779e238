"""Retries and fallbacks that judge an output, or show the next attempt what went wrong."""

import pickle

import pytest
from returns.result import Failure, Success

from lcel import OutputRejectedError, RunnableLambda
from tests.support import call, modes


def once(step, mode, value):
    """The output of a single call, which is also its only chunk."""
    result = call(step, mode, [value] if "batch" in mode else value)
    (only,) = [result] if "invoke" in mode else result
    return only


def is_failure(result):
    return isinstance(result, Failure)


def scripted(*outputs):
    seen = []

    def step(value):
        seen.append(value)
        output = outputs[len(seen) - 1]
        if isinstance(output, Exception):
            raise output
        return output

    return RunnableLambda(step), seen


@modes()
def test_a_retry_can_reject_an_output(mode):
    step, seen = scripted(Failure("out of stock"), TimeoutError(), Success("tea"))
    retried = step.with_retry(retry_if_result=is_failure, wait_exponential_jitter=False)
    assert once(retried, mode, "order") == Success("tea")
    assert seen == ["order"] * 3


def test_when_every_output_is_rejected_a_retry_gives_the_last_failure():
    step, _ = scripted(Failure(1), Failure(2), Failure(3), Success(4))
    retried = step.with_retry(retry_if_result=is_failure, wait_exponential_jitter=False)
    assert retried.invoke("order") == Failure(3)


def test_by_default_a_returned_failure_is_an_ordinary_output():
    step, seen = scripted(Failure(1), Success(2))
    assert step.with_retry(wait_exponential_jitter=False).invoke("order") == Failure(1)
    assert len(seen) == 1


@modes()
def test_a_fallback_can_reject_an_output(mode):
    step = RunnableLambda(lambda _: "").with_fallbacks(
        [RunnableLambda(str.upper)], fallback_if_result=lambda text: not text
    )
    assert once(step, mode, "tea") == "TEA"


@modes()
def test_a_retry_can_show_the_next_attempt_what_went_wrong(mode):
    complaint = ValueError("the total is missing")
    step, seen = scripted(complaint, "fixed")
    asked = {"question": "Total?"}
    retried = step.with_retry(exception_key="error", wait_exponential_jitter=False)
    assert once(retried, mode, asked) == "fixed"
    assert [row.get("error") for row in seen] == [None, complaint]
    assert asked == {"question": "Total?"}


@modes()
@pytest.mark.parametrize("recovery", ["retry", "fallback"])
def test_an_output_that_every_attempt_rejected_is_raised_and_goes_no_further(mode, recovery):
    outage, reached = OSError(), []
    step, _ = scripted(outage, "hunter1", "hunter2")
    if recovery == "retry":
        step = step.with_retry(retry_if_result=bool, wait_exponential_jitter=False)
    else:
        step = step.with_fallbacks([step, step], fallback_if_result=bool)
    with pytest.raises(OutputRejectedError) as caught:
        once(step | reached.append, mode, "go")
    assert (caught.value.output, caught.value.__context__, reached) == ("hunter2", outage, [])
    assert "hunter" not in repr(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).output == "hunter2"

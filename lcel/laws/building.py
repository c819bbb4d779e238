"""Laws of building a step: what is refused, what it shows, and what it lends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda, RunnableParallel, RunnableSequence
from lcel.laws import steps
from lcel.laws.base import agree, evaluated, law, require
from lcel.laws.calls import Seen, behave_alike
from lcel.laws.strategies import modes, pipelines, texts

_STEP: Final = "RunnableLambda(mark)"
_WITH_OPTIONS: Final = st.sampled_from(
    [
        "RunnableLambda(mark, name='named')",
        f"RunnableSequence({_STEP}, {_STEP}, name='named')",
        f"RunnableEach(bound={_STEP}, name='named')",
        f"RunnableBinding(bound={_STEP}, name='named')",
        f"RunnableRetry(bound={_STEP}, name='named')",
        f"RunnableWithFallbacks(runnable={_STEP}, fallbacks=(), name='named')",
        f"{_STEP}.bind(suffix='1').with_config(tags=['r']).with_types(input_type=str)",
        f"{_STEP}.bind(suffix='1').with_types(output_type=str)",
        f"{_STEP}.with_retry(stop_after_attempt=2).with_fallbacks([{_STEP}]).map()",
        f"{_STEP}.with_timeout(1).with_rate_limit(RateLimit(2)).as_result(KeyError)",
    ]
)


@law(code=pipelines().map(repr) | _WITH_OPTIONS)
def repr_is_the_code(code: str) -> None:
    """`repr(step)` is the code that builds `step`."""
    agree(repr(evaluated(code)), code)


def _refusal(code: str) -> BaseException | None:
    error = Seen(lambda: [evaluated(code)]).error
    require(isinstance(error, TypeError | ValueError | None), f"{code} raised {error!r}")
    return error


@law(
    taker=st.sampled_from(
        [
            *("RunnableLambda(...)", "RunnableLambda(mark, ...)", "RunnableGenerator(...)"),
            *("RunnablePassthrough(...)", "RunnableParallel(k=...)", "RunnableAssign(...)"),
            *("RunnableBranch(..., mark)", "RouterRunnable(...)", "RunnableSequence(mark, ...)"),
            *(f"{_STEP}.with_fallbacks([...])", f"{_STEP}.with_retry(retry_if_result=...)"),
            *(f"{_STEP}.as_result(...)", f"{_STEP}.recover(..., mark)"),
            "Append().configurable_fields(ending=...)",
        ]
    ),
    value=st.sampled_from([7, "seven", [7], (7, 7, 7), {7}]),
)
def only_steps_are_taken(taker: str, value: object) -> None:
    """A plain value in place of a step, a function or an error class is refused, and shown."""
    error = _refusal(taker.replace("...", repr(value)))
    require("7" in str(error) or "seven" in str(error), f"it gave {error!r}")


@law(
    code=st.sampled_from(
        [
            *("RunnableGenerator(mark)", "RunnableGenerator(amark)", "RunnableBranch(mark)"),
            *("RunnableBranch((has_a,), mark)", "RunnableBranch((has_a, mark, mark), mark)"),
            "RunnableLambda(amark, amark)",
        ]
    )
)
def parts_must_fit(code: str) -> None:
    """A generator must yield, a branch needs a pair, and the first of two twins is sync."""
    require(_refusal(code), "it was built")


@law(kind=st.sampled_from([KeyError, Exception, BaseException, KeyboardInterrupt, SystemExit, str]))
def only_errors_can_be_listed(kind: type) -> None:
    """A class of errors to handle is an `Exception`, or `BaseException` for all of those."""
    error = _refusal(f"{_STEP}.with_retry(retry_if_exception_type=[{kind.__name__}])")
    agree(error is None, issubclass(kind, Exception) or kind is BaseException)


_LEAST: Final = {
    "with_retry(stop_after_attempt=...)": 1,
    "with_retry(exponential_jitter_params={'max': ...})": 0,
    "with_timeout(...)": 0.5,
    "with_rate_limit(...)": 0.5,
    "with_config(max_concurrency=...)": 1,
    "with_config(recursion_limit=...)": 0,
}


@law(method=st.sampled_from([*_LEAST]))
def limits_must_make_sense(method: str) -> None:
    """A limit that is no number, or that nothing could meet, is refused as the step is built."""
    for limit in (-1, 0, _LEAST[method], 1, 2, "2"):
        error = _refusal(f"{_STEP}.{method.replace('...', repr(limit))}")
        agree(error is None, not isinstance(limit, str) and limit >= _LEAST[method], repr(limit))


@law(depth=st.integers(60, 67), length=st.integers(2, 4))
def depth_is_limited(depth: int, length: int) -> None:
    """Steps nest 64 deep and no deeper. A sequence counts once, however long."""

    def nested() -> list[Runnable]:
        step: Runnable = RunnableLambda(steps.same)
        pair = step | step
        for _ in range(depth - 2):
            step = step.map()
        for _ in range(length):
            step = pair | step | pair
        return [RunnableParallel(k=step)]

    agree(type(Seen(nested).error), type(None) if depth <= 64 else ValueError)


@law(parts=st.lists(pipelines().map(Runnable.map), min_size=2, max_size=4))
def sequences_have_ends(parts: list[Runnable]) -> None:
    """`RunnableSequence(first=a, middle=bs, last=c)` has those parts. One step is no sequence."""
    first, *middle, last = parts
    pipe: RunnableSequence = RunnableSequence(first=first, middle=middle, last=last)
    agree([pipe.first, *pipe.middle, pipe.last], parts)
    require(_refusal("RunnableSequence(mark)"), "one step was taken for a sequence")


@law(
    wrap=st.sampled_from(
        [
            steps.tagged,
            steps.retried_thrice,
            steps.tried_twice,
            steps.rate_limited,
            steps.among_alternatives,
        ]
    ),
    mode=modes(),
    x=texts(),
)
def wrappers_lend_methods(wrap: Callable[[Runnable], Any], mode: str, x: str) -> None:
    """`wrap(step).method()` = `wrap(step.method())`, for a method such as `bind_tools`."""
    behave_alike(wrap(steps.Append()).ending_in("."), wrap(steps.Append(ending=".")), mode, x)

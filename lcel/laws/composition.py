"""Laws of `|`: steps form a category, and `map` is a functor on it."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda, RunnablePassthrough, RunnableSequence
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import Raised, behave_alike, outcome, see
from lcel.laws.strategies import chunk_streams, configs, modes, pipelines, texts

_FUNCTIONS = st.sampled_from([steps.mark, steps.flip, steps.refuse_a, steps.refuse_b])


def _steps(step: Runnable) -> list[Runnable]:
    return list(step.steps) if isinstance(step, RunnableSequence) else [step]


def _bracketed(parts: Sequence[Runnable], cuts: Sequence[int]) -> Runnable:
    """Join `parts` with `|`, each of `cuts` choosing the two neighbours to join next."""
    row = list(parts)
    for cut in cuts[: len(row) - 1]:
        at = cut % (len(row) - 1)
        row[at : at + 2] = [row[at] | row[at + 1]]
    return reduce(or_, row)


@law(
    parts=st.lists(pipelines(), min_size=2, max_size=5),
    cuts=st.lists(st.integers(0, 3), max_size=4),
    mode=modes(),
    x=texts(),
)
def pipes_are_flat(parts: list[Runnable], cuts: list[int], mode: str, x: str) -> None:
    """Any bracketing of `a | b | ... | z` has the same `steps`, none a sequence, and results."""
    pipe = _bracketed(parts, cuts)
    flat = [step for part in parts for step in _steps(part)]
    agree(_steps(pipe), flat)
    require(not any(isinstance(step, RunnableSequence) for step in flat), "a step is a sequence")
    behave_alike(pipe, reduce(or_, flat), mode, x)


@law(a=pipelines(), b=pipelines(), c=pipelines(), mode=modes(), x=texts())
def pipe_associates(a: Runnable, b: Runnable, c: Runnable, mode: str, x: str) -> None:
    """`(a | b) | c` = `a | (b | c)`, even where a binding keeps the brackets from flattening."""
    behave_alike((a | b).with_config() | c, a | (b | c).with_config(), mode, x)


@law(a=pipelines(), mode=modes(), x=texts())
def passthrough_is_identity(a: Runnable, mode: str, x: str) -> None:
    """`RunnablePassthrough() | a` = `a` = `a | RunnablePassthrough()`, given no keywords.

    Only the first step of a sequence gets a call's keywords.
    """
    behave_alike(RunnablePassthrough() | a, a, mode, x)
    behave_alike(a | RunnablePassthrough(), a, mode, x)


@law(a=pipelines(), b=pipelines(), x=texts(), config=configs())
def pipe_is_composition(a: Runnable, b: Runnable, x: str, config: object) -> None:
    """`(a | b).invoke(x)` = `b.invoke(a.invoke(x))`."""
    y = outcome(a, "invoke", x, config)
    expected = y if isinstance(y, Raised) else outcome(b, "invoke", y, config)
    agree(outcome(a | b, "invoke", x, config), expected)


@law(f=_FUNCTIONS, g=_FUNCTIONS, mode=modes(), x=texts())
def functions_fuse(f: Callable[[str], str], g: Callable[[str], str], mode: str, x: str) -> None:
    """`RunnableLambda(f) | g` = `RunnableLambda(lambda x: g(f(x)))`, for plain functions."""

    def both(x: str) -> str:
        return g(f(x))

    behave_alike(RunnableLambda(f) | g, RunnableLambda(both), mode, x)


@law(a=pipelines("never"), b=pipelines("never"), mode=modes(), xs=chunk_streams())
def map_distributes_over_pipe(a: Runnable, b: Runnable, mode: str, xs: list[str]) -> None:
    """`(a | b).map()` = `a.map() | b.map()`, where neither fails."""
    behave_alike((a | b).map(), a.map() | b.map(), mode, xs)


@law(a=pipelines(), xs=chunk_streams())
def map_is_batch(a: Runnable, xs: list[str]) -> None:
    """`a.map().invoke(xs)` = `a.batch(xs)`."""
    batch = see(a, "batch", xs)
    agree(outcome(a.map(), "invoke", xs), batch.items if batch.error is None else batch.whole)


@law(a=pipelines(), b=pipelines(), mode=modes(), x=texts())
def keywords_go_to_the_first_step(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`(a | b).bind(**kw)` = `a.bind(**kw) | b`."""
    behave_alike((a | b).bind(suffix="3"), a.bind(suffix="3") | b, mode, x)


@law(a=pipelines(), mode=modes(), x=texts())
def returning_a_step_runs_it(a: Runnable, mode: str, x: str) -> None:
    """`RunnableLambda(lambda _: a)` = `a`, given a whole input."""
    behave_alike(RunnableLambda(lambda _: a), a, mode, x)


@law(depth=st.integers(0, 5), limit=st.integers(0, 4), mode=modes())
def recursion_is_limited(depth: int, limit: int, mode: str) -> None:
    """Functions may return steps `recursion_limit` times in a row. Once more is an error."""

    def nested(left: int) -> Runnable:
        if left == 0:
            return RunnableLambda(steps.same)
        return RunnableLambda(lambda _: nested(left - 1))

    error = see(nested(depth), mode, ["x"], {"recursion_limit": limit}).error
    agree(type(error), RecursionError if depth > limit else type(None))


@law(a=pipelines("never"), mode=modes(), x=texts())
def returning_a_coroutine_awaits_it(a: Runnable, mode: str, x: str) -> None:
    """`a | (lambda x: f(x))` = `a | f` for an async `f`, and so a sync call is a `TypeError`."""
    seen = see(a | (lambda x: steps.amark(x)) | steps.flip, mode, [x])
    expected = see(a | steps.amark | steps.flip, mode, [x])
    agree((seen.items, type(seen.error)), (expected.items, type(expected.error)))


@law(a=pipelines(), mode=modes(), x=texts())
def copies_are_alike(a: Runnable, mode: str, x: str) -> None:
    """`pickle.loads(pickle.dumps(a))` = `a`, and it has the same `repr`, even after a call."""
    before = see(a, mode, [x])
    copy = pickle.loads(pickle.dumps(a))
    agree(repr(copy), repr(a))
    agree(see(copy, mode, [x]), before)

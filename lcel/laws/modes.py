"""Laws of the calling methods: all ten mean the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from itertools import count
from typing import Any

from hypothesis import strategies as st

from lcel import (
    Runnable,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
)
from lcel.laws import reference, steps
from lcel.laws.base import agree, alike, law, require
from lcel.laws.calls import (
    ASYNC,
    BATCHES,
    STREAMS,
    SYNC,
    Raised,
    Seen,
    behave_alike,
    outcome,
    see,
    twin_of_invoke,
)
from lcel.laws.probe import Fault, Probe, Witness
from lcel.laws.strategies import (
    Wrap,
    chunk_streams,
    configs,
    entered_by_lcel,
    modes,
    pipelines,
    texts,
    witnesses,
    wrappers,
)


@law(step=pipelines("anywhere"), x=texts(), config=configs())
def invoke_matches_reference(step: Runnable, x: str, config: RunnableConfig) -> None:
    """`step.invoke(x, config)` = `reference.invoke(step, x, config)`, errors included."""
    agree(see(step, "invoke", [x], config), Seen(lambda: [reference.invoke(step, x, config)]))


@law(step=pipelines(), mode=modes("ainvoke", *BATCHES), x=texts(), config=configs())
def values_match_reference(step: Runnable, mode: str, x: str, config: RunnableConfig) -> None:
    """`ainvoke` and the batch methods give what `reference.invoke` does, unless errors race."""
    agree(see(step, mode, [x], config), Seen(lambda: [reference.invoke(step, x, config)]))


@law(step=pipelines(), mode=modes(*STREAMS), chunks=chunk_streams(), config=configs())
def streams_match_reference(
    step: Runnable, mode: str, chunks: list[str], config: RunnableConfig
) -> None:
    """A stream has the chunks and the error of `reference.stream`, unless errors race."""
    given = chunks if "transform" in mode else ["".join(chunks)]
    agree(see(step, mode, given, config), Seen(lambda: reference.stream(step, given, config)))


@law(step=pipelines(), mode=modes(*BATCHES), xs=chunk_streams())
def batch_is_invoke_on_each(step: Runnable, mode: str, xs: list[object]) -> None:
    """`step.batch(xs, return_exceptions=True)` has what `invoke` gives or raises for each `x`."""
    each = [see(step, twin_of_invoke(mode), [x]) for x in xs]
    expected = Seen(lambda: [*map(_output_or_error, each)])
    agree(see(step, mode, xs, return_exceptions=True), expected, mode)


@law(step=pipelines(), mode=modes(*BATCHES), xs=chunk_streams())
def batch_raises_an_inputs_error(step: Runnable, mode: str, xs: list[object]) -> None:
    """`batch(xs)` raises the error of the first input that fails; its siblings, that of any."""
    outcomes = [outcome(step, twin_of_invoke(mode), x) for x in xs]
    errors = [each for each in outcomes if isinstance(each, Raised)]
    allowed = errors[:1] if mode == "batch" else errors
    seen = see(step, mode, xs)
    if errors:
        is_allowed = any(alike(seen.whole, error) for error in allowed)
        require(seen.error is not None and is_allowed, f"{seen} is not in {allowed}")
    else:
        agree(seen, Seen(lambda: outcomes), mode)


@law(
    step=pipelines(),
    mode=modes(*BATCHES),
    calls=st.lists(st.tuples(texts(), configs()), min_size=1, max_size=3),
)
def each_input_has_its_config(
    step: Runnable, mode: str, calls: list[tuple[str, RunnableConfig]]
) -> None:
    """`step.batch(xs, configs)` = `[step.invoke(x, c) for x, c in zip(xs, configs)]`."""
    each = [see(step, "invoke", [x], config) for x, config in calls]
    expected = Seen(lambda: [*map(_output_or_error, each)])
    xs, each_config = map(list, zip(*calls))
    agree(see(step, mode, xs, each_config, return_exceptions=True), expected)


@law(mode=modes(*BATCHES), inputs=st.integers(1, 3), given=st.integers(1, 3), lazy=st.booleans())
def configs_must_match_inputs(mode: str, inputs: int, given: int, lazy: bool) -> None:
    """A list with more or fewer configs than inputs is refused, even if those are an iterator."""
    xs = ["x"] * inputs
    seen = see(RunnableLambda(steps.mark), mode, iter(xs) if lazy else xs, [{}] * given)
    agree(type(seen.error), type(None) if inputs == given else ValueError)


@law(step=entered_by_lcel(), row=st.sampled_from([7, None, {"left": "x"}]))
def one_input_is_no_batch(step: Runnable, row: Any) -> None:
    """`batch` refuses a dict, whose keys are no inputs, and any value that is not iterable."""
    error = Seen(lambda: step.batch(row)).error
    require(isinstance(error, TypeError) and "list of inputs" in str(error), f"it gave {error!r}")


@law(step=pipelines("never"), mode=modes(*STREAMS), x=texts())
def stream_adds_up(step: Runnable, mode: str, x: object) -> None:
    """The chunks of `step.stream(x)` add up to `step.invoke(x)`, unless it fails in mid-stream."""
    seen = see(step, mode, [x])
    expected = outcome(step, twin_of_invoke(mode), x)
    agree(seen.whole, expected, f"the sum of {mode}'s {seen}, against {twin_of_invoke(mode)}")


@law(step=pipelines(), mode=modes(*SYNC), x=texts())
def async_equals_sync(step: Runnable, mode: str, x: object) -> None:
    """Each async method gives what its sync twin does, unless errors race."""
    agree(outcome(step, f"a{mode}", x), outcome(step, mode, x), f"a{mode} against {mode}")


@law(step=pipelines("never"), mode=modes("transform", "atransform"), chunks=chunk_streams())
def chunking_does_not_matter(step: Runnable, mode: str, chunks: list[object]) -> None:
    """`step.transform(chunks)` adds up to the same, however its input is cut into chunks."""
    agree(see(step, mode, chunks).whole, outcome(step, mode, reference.total(chunks)), mode)


@law(step=pipelines(), mode=modes(), x=texts())
def calls_are_independent(step: Runnable, mode: str, x: object) -> None:
    """A second call gives what the first did."""
    agree(outcome(step, mode, x), outcome(step, mode, x), mode)


@law(step=pipelines("anywhere"), mode=modes("stream", "astream"), x=texts())
def streams_are_lazy(step: Runnable, mode: str, x: str) -> None:
    """No step starts until the first chunk is asked for."""
    with Probe().watching() as watcher:
        getattr(step, mode)(x)
    agree(watcher.points, [])


# A rate limit waits for its input, so that its turn is when the step starts.
_UNLIMITED = wrappers().filter(lambda wrap: wrap is not steps.rate_limited)


@law(
    outer=_UNLIMITED, inner=_UNLIMITED, mode=modes("transform", "atransform"), handlers=witnesses()
)
def chunks_are_not_held_back(outer: Wrap, inner: Wrap, mode: str, handlers: list[Witness]) -> None:
    """A step that works chunk by chunk still does so in a pipe or a wrapper: one in, one out."""
    step = outer(inner(RunnableGenerator(steps.spell, steps.aspell)))
    with Probe(Fault("close", 1)).watching() as watcher:
        see(RunnableGenerator(steps.swap) | step, mode, [*"xyz"], {"callbacks": handlers})
    agree(watcher.points.count("swap"), 2, "its start and one chunk")


@law(mode=modes("batch_as_completed", "abatch_as_completed"), limit=st.integers(1, 3))
def inputs_may_have_no_end(mode: str, limit: int) -> None:
    """`batch_as_completed` draws an input only when it can start on it."""
    inputs = count()
    with Probe(Fault("close", 1)).watching():
        see(RunnableLambda(str), mode, inputs, {"max_concurrency": limit})
    drawn = next(inputs)
    require(1 <= drawn <= limit, f"it drew {drawn}")


class _Opaque:
    def __eq__(self, other: object = None) -> bool:
        raise AssertionError("A value was compared, or tested for truth.")

    __bool__ = __eq__


@law(wrap=wrappers(), mode=modes(), handlers=witnesses())
def values_are_opaque(wrap: Wrap, mode: str, handlers: list[Witness]) -> None:
    """No combinator compares a value or asks for its truth, so an array passes as any other."""
    step = wrap(RunnableParallel(k=RunnablePassthrough().with_timeout(3600), l=id).pick("k"))
    [output] = see(step, mode, [value := _Opaque()], {"callbacks": handlers}).items
    require(output is value, f"it gave {output!r}")


@law(wrap=wrappers(), mode=modes(), handlers=witnesses())
def generators_keep_their_context(wrap: Wrap, mode: str, handlers: list[Witness]) -> None:
    """A generator sees one context from start to end, so it can reset a variable that it set."""
    variable = ContextVar[str]("variable")

    def marking(chunks: Iterator[str]) -> Iterator[str]:
        token = variable.set("set")
        yield from chunks
        variable.reset(token)

    step = RunnableGenerator(marking) | wrap(RunnableGenerator(steps.spell))
    agree(outcome(step, mode, "xy", {"callbacks": handlers}), "xy")


@law(step=entered_by_lcel(), mode=modes(*BATCHES))
def empty_batch_starts_nothing(step: Runnable, mode: str) -> None:
    """`step.batch([])` = `[]`, and no step starts."""
    with Probe().watching() as watcher:
        agree(see(step, mode, []), Seen())
    agree(watcher.points, [])


@law(a=pipelines(), b=pipelines(), mode=modes(), x=texts())
def async_step_needs_async_call(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`a | afunc | b` = `a | func | b` when awaited. A sync call refuses before `a` starts."""
    if mode in ASYNC:
        return behave_alike(a | steps.amark | b, a | RunnableLambda(steps.mark) | b, mode, x)
    with Probe().watching() as watcher:
        agree(type(see(a | steps.amark | b, mode, [x]).error), TypeError)
    return agree(watcher.points, [])


@law(a=pipelines("never"), mode=modes("batch", "abatch"), xs=chunk_streams(), config=configs())
def own_batch_gets_every_input(
    a: Runnable, mode: str, xs: list[str], config: RunnableConfig
) -> None:
    """In `(a | step).batch(xs)`, a step with a `batch` of its own gets one call, even wrapped."""
    bulk = steps.Bulk().with_config(config).with_retry().with_fallbacks([a])
    with Probe().watching() as watcher:
        see(a | bulk, mode, xs)
    agree([point for point in watcher.points if "Bulk" in point][-1], f"Bulk of {len(xs)}")


@law(
    wrap=st.sampled_from([steps.piped, steps.tagged]),
    mode=modes("batch", "abatch"),
    xs=chunk_streams(),
)
def own_batch_fails_for_every_input(wrap: Wrap, mode: str, xs: list[str]) -> None:
    """If a step's own `batch` raises, that error is the outcome of each of its inputs."""
    with Probe(Fault("error", 0)).watching() as watcher:
        seen = see(wrap(steps.Bulk()), mode, xs, return_exceptions=True)
    agree(seen.items, watcher.raised * len(xs))


@law(extra=st.integers(-1, 1), mode=modes("batch", "abatch"), xs=chunk_streams())
def own_batch_answers_each_input(extra: int, mode: str, xs: list[str]) -> None:
    """If a step's own `batch` gives too many results or too few, a pipe raises `ValueError`."""

    class Miscounting(steps.Append):
        def batch(self, inputs: Sequence[str], *args: Any, **kwargs: Any) -> list[Any]:
            return ["x"] * (len(inputs) + extra)

        async def abatch(self, inputs: Sequence[str], *args: Any, **kwargs: Any) -> list[Any]:
            return self.batch(inputs)

    error = see(steps.same | Miscounting(), mode, xs).error
    agree(type(error), ValueError if extra else type(None))


def _output_or_error(call: Seen) -> object:
    return call.items[0] if call.error is None else call.error

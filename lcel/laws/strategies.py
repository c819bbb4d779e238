"""Hypothesis strategies for inputs, configs, faults and whole pipelines.

Everything that they generate shrinks, and its `repr` is the code that builds it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Final, Literal, NamedTuple, TypeAlias, TypeVar

from hypothesis import strategies as st

from lcel import (
    AddableDict,
    ConfigurableField,
    RouterRunnable,
    Runnable,
    RunnableBranch,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    RunnablePick,
)
from lcel.laws import steps
from lcel.laws.base import Strategy
from lcel.laws.calls import MODES
from lcel.laws.probe import AsyncWitness, Fault, Kind, Witness

__all__ = ["chunk_streams", "configs", "faults", "modes", "pipelines", "texts"]


def texts() -> st.SearchStrategy[str]:
    """Inputs for `pipelines`. The steps that can fail do so on an "a" or a "b"."""
    return st.sampled_from(["x", "a", "b", "xy", "xa", "xb", "ax", "ba", "xyz", "xab", "yxbxa"])


def chunk_streams() -> st.SearchStrategy[list[str]]:
    """Texts to be the chunks of one input, or the inputs of one batch."""
    return st.lists(texts(), min_size=1, max_size=4)


def addables() -> st.SearchStrategy[list[Any]]:
    """Chunks of one type that has `+`."""
    cells = {"text": st.none() | texts(), "size": st.integers(0, 9), "all": st.lists(texts())}
    rows = st.fixed_dictionaries({}, optional=cells).map(AddableDict)
    lists = st.lists(st.integers(0, 9), max_size=2)
    kinds: list[Strategy] = [texts(), texts().map(str.encode), lists, lists.map(tuple), rows]
    return st.one_of([st.lists(kind, min_size=1, max_size=5) for kind in (*kinds, st.integers())])


def modes(*among: str) -> st.SearchStrategy[str]:
    """The name of a calling method."""
    return st.sampled_from(among or MODES)


@cache
def configs() -> st.SearchStrategy[RunnableConfig]:
    """Configs with any keys, and few values, so that two often clash."""
    digits = st.sampled_from("123")
    handlers = st.sampled_from([steps.HANDLER_1, steps.HANDLER_2, steps.HANDLER_3])
    settings = st.sampled_from(
        [("user", "u"), ("user", "v"), ("ending", "."), ("which", "other"), ("which", "default")]
    )
    values: dict[str, Strategy] = {
        "tags": st.lists(st.sampled_from("rst"), max_size=2),
        "metadata": st.dictionaries(st.sampled_from(["key", "other"]), digits, max_size=2),
        "configurable": st.lists(settings, max_size=2).map(dict),
        "callbacks": st.lists(handlers, max_size=2, unique=True),
        "max_concurrency": st.integers(1, 3),
        "recursion_limit": st.sampled_from([25, 10, 30]),
        "run_name": st.sampled_from(["one", "two"]),
    }
    entries = [st.tuples(st.just(key), value) for key, value in values.items()]
    config: Strategy = st.lists(st.one_of(entries), max_size=5).map(dict)
    return config


def faults(*kinds: Kind, most: int = 2) -> st.SearchStrategy[list[Fault]]:
    """A schedule of one or more faults, of the given kinds or of any."""
    every: Sequence[Kind] = kinds or ("error", "interrupt", "cancel", "timeout", "close")
    # Early points are drawn more often, since a small pipeline has few.
    points = st.integers(0, 3) | st.integers(0, 24)
    return st.lists(st.builds(Fault, st.sampled_from(every), points), min_size=1, max_size=most)


def witnesses(least: int = 0) -> st.SearchStrategy[list[Witness]]:
    """Handlers, sync or async, that keep what they hear and that a fault can strike."""
    kinds = st.sampled_from([Witness, AsyncWitness])
    return st.lists(kinds.map(lambda kind: kind()), min_size=least, max_size=2)


# Pipelines.

T = TypeVar("T")
Wrap: TypeAlias = Callable[[Runnable], Runnable]
Failing: TypeAlias = Literal["never", "in_order", "anywhere"]


def pipelines(
    failing: Failing = "in_order", *, recovering: bool = True, leaves: Sequence[Runnable] = ()
) -> st.SearchStrategy[Runnable[str, str]]:
    """Nested pipelines from text to text, with every combinator and every kind of step.

    A pipeline that fails "in_order" has no failure that races with another or with a chunk, so
    its every call has one possible result. Without `recovering`, none handles an error.
    `leaves` are your own steps from text to text, to use beside the built-in ones.
    """

    @st.composite
    def pipeline(draw: st.DrawFn) -> Runnable[str, str]:
        grammar = _Grammar(draw, failing, recovering, (*leaves, *_SAFE), draw(_SIZES))
        return grammar.pipeline()

    return pipeline()


def entered_by_lcel(failing: Failing = "in_order") -> st.SearchStrategy[Runnable[str, str]]:
    """`pipelines`, but for a subclass on its own, since a call goes straight to its method."""
    return pipelines(failing).filter(lambda step: not isinstance(step, steps.Append))


def wrappers() -> st.SearchStrategy[Wrap]:
    """Functions that put a step inside another, which adds nothing to it and keeps it streaming."""
    return st.sampled_from(steps.WRAPPERS)


_SIZES: Final = st.sampled_from([0, 1, 2, 3, 4, 5, 6, 8])
_SAFE: Final[Sequence[Runnable]] = (
    RunnableLambda(steps.mark),
    RunnableLambda(steps.flip),
    RunnableLambda(steps.mark, steps.amark),
    RunnableLambda(steps.sign),
    RunnableLambda(steps.sign, steps.asign),
    RunnableLambda(steps.echo),
    RunnableLambda(steps.echo, steps.aecho),
    RunnableLambda(steps.delegate),
    RunnableGenerator(steps.spell),
    RunnableGenerator(steps.spell, steps.aspell),
    RunnableGenerator(steps.swap),
    RunnableGenerator(steps.swap, steps.aswap),
    RunnablePassthrough(),
    RunnablePassthrough(steps.mark),
    RunnablePassthrough(steps.mark, steps.amark),
    steps.Append(),
    steps.Bulk(),
    steps.Append().configurable_fields(ending=ConfigurableField("ending")),
)
_FAILING_AT_ONCE: Final[Sequence[Runnable]] = (
    RunnableLambda(steps.refuse_a),
    RunnableLambda(steps.refuse_b),
    RunnableLambda(steps.refuse_a, steps.arefuse_a),
    steps.Bulk(refuses="b"),
)
_FAILING: Final[Sequence[Runnable]] = (
    *_FAILING_AT_ONCE,
    RunnableGenerator(steps.spell_until_a),
    RunnableGenerator(steps.spell_until_a, steps.aspell_until_a),
)
_ERRORS: Final = ((Exception,), (KeyError,), (ValueError,))


class _Grammar(NamedTuple):
    """Each form builds a pipeline around smaller ones. Shrinking prefers the earlier forms."""

    draw: st.DrawFn
    failing: Failing
    recovering: bool
    leaves: Sequence[Runnable]
    size: int

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.draw(_index(len(options)))]

    def pipeline(self) -> Runnable:
        if self.size == 0:
            return self.leaf()
        forms: list[Callable[[], Runnable]] = [
            # A form that is listed several times is drawn more often.
            *(self.leaf, self.sequence, self.sequence, self.sequence),
            *(self.parallel, self.picked, self.assigned, self.mapped, self.branch, self.router),
            *(self.configured, self.bound, self.alternatives, self.limited),
        ]
        if self.recovering:
            forms += [self.retried, self.fallen_back, self.fallen_back_on_a_row, self.settled]
            forms += [self.rejecting, self.railway]
        return self.one_of(forms)()

    def part(self, of: int = 1) -> Runnable:
        """A smaller pipeline: the only part of this one, or one `of` several."""
        size = self.size - 1 if of == 1 else self.size // of
        return self._replace(size=size).pipeline()

    def racing_part(self) -> Runnable:
        """A part that runs beside others."""
        return self._replace(failing=self.failing if self.races else "never").part(2)

    @property
    def races(self) -> bool:
        return self.failing != "in_order"

    def leaf(self) -> Runnable:
        fails = self.failing != "never" and self.one_of([False, False, True])
        return self.one_of(_FAILING if fails else self.leaves)

    def sequence(self) -> Runnable:
        return self.part(2) | self.part(2)

    def row(self) -> Runnable:
        row: Runnable = RunnableParallel(left=self.racing_part(), right=self.racing_part())
        # An error in the input would race with the chunks before it, so wait for all of it.
        return row if self.failing == "anywhere" else steps.same | row

    def parallel(self) -> Runnable:
        if self.races:
            return RunnableParallel(left=self.part(2), right=self.part(2)) | steps.as_text
        row: Runnable = RunnableParallel(left=self.part(2), right=self.racing_part())
        return steps.same | row | steps.as_text

    def picked(self) -> Runnable:
        return self.row().pick(self.one_of(["left", "right"]))

    def assigned(self) -> Runnable:
        key = self.one_of(["left", "new"])
        part = RunnablePick("left") | self.part(2)
        row = self.row().assign(**{key: part})
        return row.pick(key) if self.one_of([True, False]) else row.pick([key]) | steps.as_text

    def mapped(self) -> Runnable:
        return steps.halve | self.racing_part().map() | steps.concat

    def branch(self) -> Runnable:
        tests = [steps.has_a, steps.is_long][: self.one_of([1, 2])]
        return RunnableBranch(*((test, self.part(2)) for test in tests), self.part(2))

    def router(self) -> Runnable:
        return steps.route | RouterRunnable({"left": self.part(2), "right": self.part(2)})

    def configured(self) -> Runnable:
        return self.part().with_config(self.draw(configs()))

    def bound(self) -> Runnable:
        return self.part().bind(suffix=self.one_of("12"))

    def alternatives(self) -> Runnable:
        default = self.part(2) | RunnablePassthrough()
        return default.configurable_alternatives(ConfigurableField("which"), other=self.part(2))

    def limited(self) -> Runnable:
        """Neither limit is ever reached."""
        part = self.part()
        return part.with_timeout(3600) if self.one_of([True, False]) else part.with_rate_limit(1e9)

    def retried(self) -> Runnable:
        return self.part().with_retry(
            retry_if_exception_type=self.one_of(_ERRORS),
            wait_exponential_jitter=False,
            stop_after_attempt=self.one_of([2, 1]),
        )

    def fallen_back(self) -> Runnable:
        if self.failing == "never":
            return self.one_of(_FAILING_AT_ONCE).with_fallbacks([self.part()])
        fallbacks = [self.part(2) for _ in range(self.one_of([1, 2]))]
        return self.part(2).with_fallbacks(fallbacks, exceptions_to_handle=self.one_of(_ERRORS))

    def fallen_back_on_a_row(self) -> Runnable:
        first = RunnablePick("left") | self.part(2)
        second = steps.as_text | self.part(2)
        return steps.as_row | first.with_fallbacks([second], exception_key="error")

    def settled(self) -> Runnable:
        result = self.part().as_result(*self.one_of(_ERRORS))
        return result.unwrap_result() if self.one_of([True, False]) else result | steps.explain

    def rejecting(self) -> Runnable:
        test = self.one_of([steps.has_a, steps.is_long])
        step: Runnable
        if self.one_of([True, False]):
            step = self.part(2).with_fallbacks([self.part(2)], fallback_if_result=test)
        else:
            step = self.part().with_retry(
                retry_if_result=test, wait_exponential_jitter=False, stop_after_attempt=2
            )
        return step.with_fallbacks([self.leaf()]) if self.failing == "never" else step

    def railway(self) -> Runnable:
        result = self.part(2).as_result(*self.one_of(_ERRORS))
        part = self.part(2)
        part = part if self.one_of([True, False]) else part.as_result(*self.one_of(_ERRORS))
        if self.one_of([True, False]):
            return result.and_then(part) | steps.explain
        return result.recover(self.one_of(_ERRORS), steps.name_of | part) | steps.explain


@cache
def _index(count: int) -> st.SearchStrategy[int]:
    return st.sampled_from(range(count))

"""Laws of adding chunks."""

from __future__ import annotations

import operator
from copy import deepcopy
from functools import reduce
from operator import add as plus
from typing import Any

from hypothesis import strategies as st

from lcel import RunnableGenerator, RunnableLambda, RunnablePick, add
from lcel.base.chunks import snapshot
from lcel.laws import reference, steps
from lcel.laws.base import agree, law
from lcel.laws.calls import Seen, see
from lcel.laws.probe import Witness
from lcel.laws.strategies import addables, chunk_streams, modes, witnesses

_TRANSFORMS = modes("transform", "atransform")


@law(chunks=addables())
def add_is_a_fold(chunks: list[Any]) -> None:
    """`add([a, b, c])` = `a + b + c`, where rows add key by key, and it changes no chunk."""
    before = deepcopy(chunks)
    agree(add(chunks), reference.total(chunks))
    agree(reduce(plus, chunks), reference.total(chunks))
    agree(chunks, before)
    if isinstance(chunks[0], dict) and chunks[1:]:
        agree(dict(chunks[0]) + chunks[1], chunks[0] + chunks[1], "with a plain dict first")


@law(chunks=addables(), cut=st.integers(1, 4))
def add_associates(chunks: list[Any], cut: int) -> None:
    """`add([add(xs), add(ys)])` = `add(xs + ys)`."""
    agree(add(add(part) for part in (chunks[:cut], chunks[cut:]) if part), add(chunks))


@law(first=addables(), second=addables(), mode=_TRANSFORMS)
def functions_get_the_sum(first: list[Any], second: list[Any], mode: str) -> None:
    """A function gets its input's chunks added up. A chunk may replace a value, but no pieces."""
    step = RunnableLambda(lambda whole: [whole])
    seen = see(step, mode, first + second)
    expected = Seen(lambda: [[reference.total(first + second)]])
    agree((seen.items, type(seen.error)), (expected.items, type(expected.error)))


@law(mode=_TRANSFORMS)
def nothing_adds_up_to_none(mode: str) -> None:
    """`add([])` is `None`, and that is what a function gets from an empty stream."""
    agree(add([]), None)
    step = RunnableGenerator(steps.spell, steps.aspell) | (lambda whole: [whole])
    agree(see(step, mode, []).items, [[None]])


@law(mode=_TRANSFORMS, handlers=witnesses())
def no_chunks_call_no_invoke(mode: str, handlers: list[Witness]) -> None:
    """A subclass that defines only `invoke` gives no chunks for an empty stream."""
    step = RunnableGenerator(steps.spell, steps.aspell) | steps.Flaky({})
    agree(see(step, mode, [], {"callbacks": handlers}), Seen())


@law(chunks=chunk_streams(), more=chunk_streams())
def snapshots_replace(chunks: list[str], more: list[str]) -> None:
    """A chunk that is the whole value so far, as from a JSON parser, replaces those before it."""
    for kind in (str, list):
        *earlier, last = [snapshot(kind(each)) for each in chunks]
        plain = [kind(each) for each in more]
        agree(add([*plain, *earlier, last]), last)
        agree(reduce(operator.add, [*earlier, last, *plain]), add([kind(last), *plain]))


@law(
    sizes=st.lists(st.integers(0, 9), min_size=1), key=st.sampled_from(["n", "s"]), mode=_TRANSFORMS
)
def picks_of_snapshots_add_up(sizes: list[int], key: str, mode: str) -> None:
    """What is picked from a stream of snapshots adds up to what is picked from the last."""
    rows = [snapshot({"n": size, "s": str(size)}) for size in sizes]
    agree(add(see(RunnablePick(key), mode, rows).items), rows[-1][key])

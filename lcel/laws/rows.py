"""Laws of dicts of steps: a parallel is a product, and `pick` is its projection."""

from __future__ import annotations

from hypothesis import strategies as st

from lcel import (
    RouterRunnable,
    Runnable,
    RunnableBranch,
    RunnableParallel,
    RunnablePassthrough,
    RunnablePick,
)
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import Raised, behave_alike, outcome, see
from lcel.laws.strategies import modes, pipelines, texts

_SAFE = pipelines("never")
_KEYS = st.sampled_from("klm")
_ROWS = st.dictionaries(_KEYS, texts())


@law(a=_SAFE, b=_SAFE, mode=modes(), x=texts())
def parallel_is_a_product(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`RunnableParallel(k=a, l=b)` gives `{"k": a(x), "l": b(x)}`, where neither fails."""
    expected = {"k": outcome(a, "invoke", x), "l": outcome(b, "invoke", x)}
    agree(outcome(RunnableParallel(k=a, l=b), mode, x), expected)


@law(a=_SAFE, b=_SAFE, mode=modes(), x=texts())
def pick_projects(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`RunnableParallel(k=a, l=b).pick("k")` = `a`, where neither fails and no chunk is `None`."""
    behave_alike(RunnableParallel(k=a, l=b).pick("k"), a, mode, x)


@law(a=pipelines(), b=pipelines(), mode=modes(), x=texts())
def parallel_raises_a_branchs_error(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """A parallel fails if a branch does, with such a branch's error: under `invoke`, the first."""
    errors = [y for y in (outcome(a, mode, x), outcome(b, mode, x)) if isinstance(y, Raised)]
    allowed = errors[:1] if mode == "invoke" else errors
    y = outcome(RunnableParallel(k=a, l=b), mode, x)
    require(y in allowed if errors else not isinstance(y, Raised), f"{y} against {allowed}")


@law(a=pipelines(), row=_ROWS, key=_KEYS, mode=modes())
def pick_after_assign(a: Runnable, row: dict[str, str], key: str, mode: str) -> None:
    """`RunnablePassthrough.assign(k=a).pick("k")` = `a`, whether or not the row had a "k"."""
    a = RunnablePick("text") | a
    behave_alike(RunnablePassthrough.assign(**{key: a}).pick(key), a, mode, {**row, "text": "xb"})


@law(a=_SAFE, row=_ROWS, key=_KEYS, mode=modes(), x=texts())
def assign_keeps_other_keys(a: Runnable, row: dict[str, str], key: str, mode: str, x: str) -> None:
    """`RunnablePassthrough.assign(k=a)` gives `{**row, "k": a(row)}`, and leaves `row` as it is."""
    step = RunnablePassthrough.assign(**{key: RunnablePick("x") | a})
    given = {**row, "x": x}
    agree(outcome(step, mode, given), {**row, "x": x, key: outcome(a, "invoke", x)})
    agree(given, {**row, "x": x})


@law(a=_SAFE, b=_SAFE, mode=modes(), x=texts())
def assigns_merge(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`.assign(k=a).assign(l=b)` = `.assign(k=a, l=b)`, where `b` does not read "k"."""
    a = RunnablePick("x") | a
    b = RunnablePick("x") | b
    in_turn = RunnablePassthrough.assign(k=a).assign(l=b)
    at_once = RunnablePassthrough.assign(k=a, l=b)
    agree(outcome(in_turn, mode, {"x": x}), outcome(at_once, mode, {"x": x}))


@law(row=_ROWS, keys=st.lists(_KEYS, min_size=1), mode=modes())
def pick_keeps_what_is_there(row: dict[str, str], keys: list[str], mode: str) -> None:
    """`pick(keys)` gives those of `keys` that the row has, or `None` if it has none of them."""
    expected = {key: row[key] for key in keys if key in row}
    agree(outcome(RunnablePick(keys), mode, row), expected or None)
    agree(outcome(RunnablePick(keys[0]), mode, row), row.get(keys[0]))


@law(a=pipelines(), b=pipelines(), mode=modes(), x=texts())
def branch_is_if_else(a: Runnable, b: Runnable, mode: str, x: str) -> None:
    """`RunnableBranch((test, a), b)` = `a if test(x) else b`, and a router chooses likewise."""
    expected = see(a if steps.has_a(x) else b, mode, [x], suffix="3")
    agree(see(RunnableBranch((steps.has_a, a), b), mode, [x], suffix="3"), expected)
    router = RouterRunnable({"left": a, "right": b})
    agree(see(router, mode, [steps.route(x)], suffix="3"), expected)


@law(row=_ROWS, mode=modes())
def no_branches_give_no_keys(row: dict[str, str], mode: str) -> None:
    """`RunnableParallel()` gives `{}`, and `assign()` with no keys gives its row."""
    agree(outcome(RunnableParallel(), mode, row), {})
    agree(outcome(RunnablePassthrough.assign(), mode, row), row)


@law(value=st.sampled_from([7, "seven", [7]]), mode=modes())
def only_rows_have_keys(value: object, mode: str) -> None:
    """`pick` and `assign` refuse an input that is no dict, and show it."""
    for step in (RunnablePick("k"), RunnablePassthrough.assign(k=str)):
        error = see(step, mode, [value]).error
        require(isinstance(error, ValueError) and repr(value) in str(error), f"it gave {error!r}")

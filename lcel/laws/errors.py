"""Laws of errors: the caller gets the step's own, with a note that says where it was raised."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from operator import or_
from traceback import walk_tb
from typing import Final

from hypothesis import strategies as st

from lcel import (
    OutputRejectedError,
    Runnable,
    RunnableBranch,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
)
from lcel.concurrency.links import causes
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import BATCHES, STREAMS, Raised, see
from lcel.laws.probe import Fault, Probe, Witness
from lcel.laws.strategies import Wrap, modes, pipelines, witnesses, wrappers

_AROUND: Final[Mapping[str, Callable[[Runnable], Runnable]]] = {
    "step 1": lambda step: step.with_config() | str,
    "step 3": lambda step: RunnableLambda(steps.same) | steps.Bulk(ending="") | step.with_config(),
    "key 'k'": lambda step: RunnableParallel(j=steps.same, k=step),
    "branch 2": lambda step: RunnableBranch((steps.is_long, len), (steps.has_a, step), len),
    "condition 1": lambda step: RunnableBranch((step, len), len),
    "the default branch": lambda step: RunnableBranch((steps.is_long, len), step),
    "step 2 > input 0 of the batch": lambda step: (lambda x: [x]) | step.map(),
}
"""What a note calls each place, and how to put a step there."""

_UNTIL_A: Final = RunnableGenerator(steps.spell_until_a, steps.aspell_until_a)


def _path(error: BaseException | None) -> list[str]:
    """The places in an error's note. It must have one note at most."""
    [note] = getattr(error, "__notes__", ["Raised in nowhere"])
    return str(note).removeprefix("Raised in ").split(" > ")


@law(
    places=st.lists(st.sampled_from([*_AROUND]), max_size=5),
    repeats=st.integers(1, 3),
    mode=modes(),
    observed=st.booleans(),
)
def errors_say_where(places: list[str], repeats: int, mode: str, observed: bool) -> None:
    """An error has one note, with the path to its step. Past 12 places, the middle is left out."""
    step: Runnable = RunnableLambda(steps.same) | steps.refuse_a
    for place in reversed(places * repeats):
        step = _AROUND[place](step)
    start, pieces = (["input 1 of the batch"], ["", "a"]) if mode in BATCHES else ([], ["a"])
    path = " > ".join([*start, *places * repeats, "step 2 (refuse_a)"]).split(" > ")
    expected = path if len(path) <= 12 else [*path[:3], "...", *path[-8:]]
    handlers = [Witness()] if observed else []
    agree(_path(see(step, mode, pieces, {"callbacks": handlers}).error), expected)


@law(
    # A pipe's note names the steps that have started, and so depends on the time.
    wrap=wrappers().filter(lambda wrap: wrap not in (steps.piped, steps.in_a_row)),
    place=st.sampled_from([*_AROUND]),
    mode=modes(*STREAMS),
)
def late_errors_say_where(wrap: Wrap, place: str, mode: str) -> None:
    """An error after the first chunk has the note of one before it, unless a later step streams."""
    step = _AROUND[place](wrap(_UNTIL_A))
    agree(_path(see(step, mode, ["xa"]).error), _path(see(step, mode, ["ax"]).error))


@law(count=st.integers(2, 5), mode=modes(*STREAMS))
def streaming_steps_share_the_note(count: int, mode: str) -> None:
    """The note names all steps that stream into each other: up to three, or the first and last."""
    pipe = reduce(or_, [_UNTIL_A] * count)
    labels = [f"step {n + 1} (spell_until_a)" for n in range(count)]
    expected = " or ".join(labels) if count <= 3 else f"{labels[0]} to {labels[-1]}"
    agree(_path(see(pipe, mode, ["xa"]).error), [expected])


@law(a=pipelines("never"), b=pipelines("never"), mode=modes(*STREAMS))
def input_errors_pass_through(a: Runnable, b: Runnable, mode: str) -> None:
    """An error in a parallel's input reaches the caller, and its note blames no branch."""
    error = see(_UNTIL_A | RunnableParallel(k=a, l=b), mode, ["xa"]).error
    agree(error and Raised(type(error), error.args), Raised(KeyError, ("a",)))
    require("key 'k'" not in _path(error) and "key 'l'" not in _path(error), f"{_path(error)}")


@law(first=modes(), second=modes())
def notes_are_of_the_last_raise(first: str, second: str) -> None:
    """An exception that is raised a second time has the note that a new one would."""
    kept = KeyError()

    def fail(x: str) -> str:
        raise kept if x == "kept" else KeyError()

    see(RunnableParallel(k=RunnableParallel(l=fail)), first, ["kept"])
    step: Runnable = RunnableLambda(steps.same) | fail
    agree(_path(see(step, second, ["kept"]).error), _path(see(step, second, ["new"]).error))


@law(step=pipelines(), mode=modes(), handlers=witnesses())
def tracebacks_are_short(step: Runnable, mode: str, handlers: list[Witness]) -> None:
    """However deep a step is, its error's traceback has its frames and at most three of lcel's."""
    error = see(step | steps.refuse_a, mode, ["ab"], {"callbacks": handlers}).error
    frames = walk_tb(error.__traceback__ if error else None)
    modules = [frame.f_globals["__name__"] for frame, _ in frames]
    ours = [name for name in modules if name.startswith("lcel.") and ".laws." not in name]
    require(len(ours) <= 3, f"it goes through {ours}")
    if error is not None and not isinstance(error, OutputRejectedError):  # That one is lcel's.
        require(modules[-2:] == [steps.__name__] * 2, f"it ends in {modules[-2:]}")


@law(step=pipelines("never"), mode=modes(), at=st.integers(0, 3))
def interrupts_have_no_note(step: Runnable, mode: str, at: int) -> None:
    """A `KeyboardInterrupt` is no step's error, so it gets no note."""
    with Probe(Fault("interrupt", at)).watching():
        agree(_path(see(step | steps.mark, mode, ["x"]).error), ["nowhere"])


@law(step=pipelines("never"), mode=modes("invoke", "batch", "stream"))
def errors_keep_their_context(step: Runnable, mode: str) -> None:
    """An error keeps the `__context__` that it was raised with, even if the caller handles one."""

    def fail(_: object) -> None:
        try:
            raise KeyError("first")
        except KeyError:
            raise ValueError("second") from None

    try:
        raise OSError("the caller's")
    except OSError:
        error = see(RunnableParallel(k=(step | fail).with_fallbacks([])), mode, ["x"]).error
    agree([each.args for each in causes(error)][:2], [("second",), ("first",)])

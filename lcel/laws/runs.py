"""Laws of the run tree: what handlers hear."""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID, uuid4
from warnings import catch_warnings

from hypothesis import strategies as st

from lcel import Runnable, RunnableBranch, RunnableConfig, RunnableLambda, RunnableParallel
from lcel.concurrency.streams import ATapChunks, tap_chunks
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import STREAMS, comparable, outcome, see
from lcel.laws.probe import AsyncWitness, Event, Witness
from lcel.laws.recovery import retried
from lcel.laws.strategies import chunk_streams, configs, modes, pipelines, texts, witnesses


class Tree(NamedTuple):
    """A run, without what depends on timing: ids, and the order of its children."""

    name: str
    tags: list[str]
    children: list[Tree]


class _Tap(Witness):
    ignore_chain = True

    def __init__(self, root: UUID) -> None:
        super().__init__()
        self.root = root
        self.chunks = list[object]()

    def tap_output_iter(self, run_id: UUID, chunks: Iterator[Any]) -> Iterator[Any]:
        return tap_chunks(chunks, self.chunks.append) if run_id == self.root else chunks

    def tap_output_aiter(self, run_id: UUID, chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        return ATapChunks(chunks, self.chunks.append) if run_id == self.root else chunks


def trees(events: Sequence[Event], parent: UUID | None = None) -> list[Tree]:
    starts = (e for e in events if e.kind == "start" and e.details["parent_run_id"] == parent)
    return sorted(
        Tree(e.details["name"], sorted(e.details["tags"]), trees(events, e.run)) for e in starts
    )


def heard(
    step: Runnable, mode: str, x: object, config: RunnableConfig | None = None
) -> list[Event]:
    witness = Witness()
    see(step, mode, [x], {**(config or {}), "callbacks": [witness]})
    return witness.events


def well_nested(witness: Witness) -> None:
    """Each run starts once and ends once, while its parent is running.

    A thread cannot be stopped, so a run on one may outlast a parent that was cancelled.
    """
    running: dict[UUID, Event] = {}
    given_up: dict[UUID, int] = {}
    events = witness.settled()
    for event in events:
        if event.kind == "start":
            running[event.run] = start = event
        else:
            require(event.run in running, f"{event} ends a run that is not running")
            start = running.pop(event.run)
            if isinstance(event.value, CancelledError | TimeoutError):
                given_up[event.run] = event.thread
        parent = event.details["parent_run_id"]
        is_left = parent in given_up and given_up[parent] != event.thread
        problem = f"{start.details['name']} outlives its parent"
        require(parent is None or parent in running or is_left, problem)
    agree([start.details["name"] for start in running.values()], [], "runs that never end")
    agree(len(events), 2 * len({event.run for event in events}), "notices, against twice the runs")


@law(step=pipelines("anywhere"), mode=modes(), pieces=chunk_streams(), handlers=witnesses(1))
def runs_end_inside_their_parent(
    step: Runnable, mode: str, pieces: list[object], handlers: list[Witness]
) -> None:
    """Every run that starts ends exactly once, before its parent does."""
    see(step, mode, pieces, {"callbacks": handlers})
    for handler in handlers:
        well_nested(handler)


@law(step=pipelines(), mode=modes(), x=texts(), handlers=witnesses(1))
def handlers_change_nothing(step: Runnable, mode: str, x: object, handlers: list[Witness]) -> None:
    """`step.invoke(x, {"callbacks": handlers})` = `step.invoke(x)`, and so in every mode."""
    agree(outcome(step, mode, x, {"callbacks": handlers}), outcome(step, mode, x), mode)


class _Replying(Witness):
    def hear(self, event: Event) -> Event:
        self.keep(event)
        return event


@law(step=pipelines("never"), mode=modes(), x=texts())
def all_handlers_hear_the_same(step: Runnable, mode: str, x: str) -> None:
    """Sync and async handlers hear the same runs, in any mode. What they return is ignored."""
    first, *others = handlers = [Witness(), AsyncWitness(), _Replying()]
    agree(see(step, mode, [x], {"callbacks": handlers}).error, None)
    for other in others:
        agree(trees(other.events), trees(first.events), repr(other))


@law(step=pipelines(), mode=modes(), x=texts())
def root_run_is_the_call(step: Runnable, mode: str, x: str) -> None:
    """The outermost run starts with the call's input, and ends with its output or its error."""
    step = steps.same | step
    first, *_, last = heard(step, mode, x)
    agree((first.value, last.run), (x, first.run))
    agree(comparable(last.value), outcome(step, mode, x))
    agree(last.kind == "error", isinstance(last.value, Exception))


@law(step=pipelines("never"), mode=modes(), x=texts())
def tree_is_the_same_in_every_mode(step: Runnable, mode: str, x: str) -> None:
    """Names, tags and nesting of runs are those under `invoke`, where nothing fails."""
    agree(trees(heard(step, mode, x)), trees(heard(step, "invoke", x)))


@law(mode=modes(), x=texts())
def children_are_tagged_with_their_place(mode: str, x: str) -> None:
    """A child is tagged `seq:step:n`, `map:key:k`, `branch:n` and so on. Its children are not."""
    fails_once = retried(RunnableLambda(steps.Flaky({x: 1}).invoke, name="flaky"), 2)
    step = RunnableParallel(k=fails_once | RunnableBranch((steps.has_a, steps.mark), steps.flip))
    arm = Tree("mark", ["branch:1"], []) if "a" in x else Tree("flip", ["branch:default"], [])
    attempts = [Tree("flaky", [], []), Tree("flaky", ["retry:attempt:2"], [])]
    parts = [
        Tree("RunnableBranch", ["seq:step:2"], sorted([Tree("has_a", ["condition:1"], []), arm])),
        Tree("flaky", ["seq:step:1"], attempts),
    ]
    pipe = Tree("RunnableSequence", ["map:key:k"], parts)
    agree(trees(heard(step, mode, x)), [Tree("RunnableParallel<k>", [], [pipe])])


@law(step=pipelines(), config=configs(), mode=modes(), x=texts())
def runs_inherit_tags_and_metadata(
    step: Runnable, config: RunnableConfig, mode: str, x: str
) -> None:
    """Every run has the tags and the metadata of the call."""
    for event in heard(step, mode, x, config):
        require({*config.get("tags", ())} <= {*event.details["tags"]}, f"{event} lacks a tag")
        if event.kind == "start":
            metadata = event.details["metadata"]
            agree({**metadata, **config.get("metadata", {})}, metadata)


@law(step=pipelines(), mode=modes(), x=texts(), number=st.integers(1, 9))
def name_and_id_belong_to_one_run(step: Runnable, mode: str, x: str, number: int) -> None:
    """`run_name` and `run_id` go to the outermost run, and to no other."""
    config: RunnableConfig = {"run_name": "root", "run_id": UUID(int=number)}
    starts = [e for e in heard(step | steps.same, mode, x, config) if e.kind == "start"]
    only_first = [True] + [False] * (len(starts) - 1)
    agree([start.details["name"] == "root" for start in starts], only_first)
    agree([start.run == config["run_id"] for start in starts], only_first)


@law(mode=modes(), x=texts())
def retry_goes_inside_a_binding(mode: str, x: str) -> None:
    """`a.with_config(c).with_retry()` has the runs of `a.with_retry().with_config(c)`."""
    a, b = (RunnableLambda(steps.Flaky({x: 1}).invoke) for _ in "ab")
    before = retried(a.with_config(run_name="all"), 2)
    after = retried(b, 2).with_config(run_name="all")
    agree(trees(heard(before, mode, x)), trees(heard(after, mode, x)))


@law(step=pipelines("never"), mode=modes(), x=texts())
def nested_calls_are_children(step: Runnable, mode: str, x: str) -> None:
    """A call made inside a function is a child of that function's run."""
    caller = RunnableLambda(lambda x: step.invoke(x), name="caller")
    agree(trees(heard(caller, mode, x)), [Tree("caller", [], trees(heard(step, "invoke", x)))])


@law(step=pipelines("never"), mode=modes(), x=texts())
def run_manager_gives_children(step: Runnable, mode: str, x: str) -> None:
    """`run_manager.get_child(tag)` makes a call a child of the function's run, with that tag."""

    def caller(x: str, run_manager: Any) -> object:
        return (steps.same | step).invoke(x, {"callbacks": run_manager.get_child("mine")})

    [child] = trees(heard(steps.same | step, "invoke", x))
    expected = Tree("caller", [], [child._replace(tags=["mine"])])
    agree(trees(heard(RunnableLambda(caller), mode, x)), [expected])


@law(step=pipelines("never"), mode=modes(*STREAMS), x=texts())
def handlers_may_tap_or_ignore(step: Runnable, mode: str, x: str) -> None:
    """A handler's `tap_output_iter` sees each chunk of a run. With `ignore_chain` it hears none."""
    root = uuid4()
    taps = [_Tap(root), _Tap(root)]
    seen = see(steps.same | step, mode, [x], {"callbacks": taps, "run_id": root})
    agree([(tap.chunks, tap.events) for tap in taps], [(seen.items, [])] * 2)


@law(step=pipelines("never"), mode=modes("batch", "abatch"), xs=chunk_streams())
def runs_have_their_own_ids(step: Runnable, mode: str, xs: list[str]) -> None:
    """Each run has its own version 4 UUID. In a batch, `run_id` goes to the first input alone."""
    witness = Witness()
    given = uuid4()
    with catch_warnings(action="ignore"):
        see(steps.same | step, mode, xs, {"callbacks": [witness], "run_id": given})
    starts = [event for event in witness.events if event.kind == "start"]
    agree([event.value for event in starts if event.run == given], xs[:1])
    ids = [event.run for event in starts]
    agree(len(set(ids)), len(ids), "distinct ids, against runs")
    agree([each.version for each in ids], [4] * len(ids))

"""Laws of state graphs."""

from __future__ import annotations

import asyncio
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import count
from typing import Annotated, Any, NamedTuple

from hypothesis import strategies as st
from typing_extensions import TypedDict

from lcel import Runnable, RunnableConfig, RunnableLambda
from lcel.graph import END, START, Command, InMemorySaver, Send, StateGraph, interrupt
from lcel.laws.base import agree, law, require
from lcel.laws.calls import outcome
from lcel.laws.probe import Injected
from lcel.laws.strategies import modes, pipelines, texts

_THREAD: RunnableConfig = {"configurable": {"thread_id": "1"}}
_NAMES = "abcd"


class Log(TypedDict):
    log: Annotated[list[str], operator.add]


class Blueprint(NamedTuple):
    """A graph of the nodes "a" to "d". Edges and joins lead forward, and `loop` back to "a"."""

    edges: list[str]
    joins: list[str]
    sends: int
    loop: bool
    nested: bool


_LAYOUTS = st.builds(
    Blueprint,
    st.lists(st.sampled_from(["ab", "ac", "ad", "bc", "bd", "cd"]), unique=True),
    st.lists(st.sampled_from(["abc", "abd", "bcd"]), unique=True, max_size=2),
    st.integers(0, 2),
    st.booleans(),
    st.booleans(),
)


def _built(
    layout: Blueprint, first: Callable[[str], object] = str, memory: bool | None = None
) -> StateGraph[Log]:
    """Each node calls `first`, and then logs its name and how much of the log it saw."""

    def node(name: str, state: Log) -> Log:
        first(name)
        return {"log": [f"{name}{len(state['log'])}"]}

    def onwards(state: Log) -> list[str | Send]:
        sent = [Send("d", {"log": [""] * n}) for n in range(layout.sends)]
        return [*sent, "a" if layout.loop and len(state["log"]) < 6 else END]

    graph = StateGraph(Log).add_edge(START, "a").add_edge(START, "b")
    for name in _NAMES:
        step: Any = partial(node, name)
        if layout.nested and name == "c":
            step = StateGraph(Log).add_sequence([("x", step), ("y", step)])
            step = step.add_edge(START, "x").compile(memory)
        graph.add_node(name, step)
    for *sources, target in map(list, (*layout.edges, *layout.joins)):
        graph.add_edge(sources if len(sources) > 1 else sources[0], target)
    return graph.add_conditional_edges("b", onwards)


@law(order=st.permutations(_NAMES))
def finishing_order_does_not_matter(order: Sequence[str]) -> None:
    """A superstep's writes merge in the order of the nodes' names, whichever finishes first."""

    async def run() -> object:
        finished = [asyncio.Event() for _ in order]

        async def node(place: int, state: Log) -> Log:
            if place > 0:
                await finished[place - 1].wait()
            finished[place].set()
            return {"log": [f"{order[place]}{len(state['log'])}"]}

        graph = StateGraph(Log)
        for place, name in enumerate(order):
            graph.add_node(name, partial(node, place)).add_edge(START, name)
        return await graph.compile().ainvoke({})

    agree(asyncio.run(run()), {"log": [f"{name}0" for name in _NAMES]})


@law(layout=_LAYOUTS, names=st.sets(st.sampled_from(_NAMES)), mode=modes("invoke", "ainvoke"))
def pausing_changes_nothing(layout: Blueprint, names: set[str], mode: str) -> None:
    """Pausing before, inside or after any nodes, and resuming, equals an unbroken run."""
    expected = _built(layout).compile().invoke({})
    for app in (
        _built(layout).compile(InMemorySaver(), interrupt_before=names),
        _built(layout).compile(InMemorySaver(), interrupt_after=names),
        _built(layout, lambda name: name in names and interrupt(name)).compile(InMemorySaver()),
    ):
        output = outcome(app, mode, {}, _THREAD)
        while (state := app.get_state(_THREAD)).next:
            require(isinstance(output, dict), f"a run gave {output}")
            answer = Command[str](resume={state.interrupts[-1].id: 1}) if state.interrupts else None
            output = outcome(app, mode, answer, _THREAD)
        agree(output, expected)


@law(layout=_LAYOUTS, remembers=st.booleans(), back=st.integers(0, 30))
def going_back_repeats_the_run(layout: Blueprint, remembers: bool, back: int) -> None:
    """Going back to any checkpoint and running on equals the first run, with subgraphs too."""
    app = _built(layout, memory=remembers or None).compile(InMemorySaver())
    first, second = [app.invoke({"log": [turn]}, _THREAD) for turn in "12"]
    history = [each for each in app.get_state_history(_THREAD) if each.next]
    past = history[back % len(history)]
    # Just before the second input is taken in, only the first turn's log shows which turn it is.
    is_second = "2" in past.values["log"] or (past.next == (START,) and past.values["log"])
    agree(app.invoke(None, past.config), second if is_second else first)


class _Crashing(InMemorySaver):
    """Writes nothing from its write number `at` on, until that is set to `None`."""

    def __init__(self, at: int | None) -> None:
        super().__init__()
        self.writes = count()
        self.at = at

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        if self.at is not None and next(self.writes) >= self.at:
            raise Injected("crash")
        return super().append(thread_id, namespace, position, record)


@law(layout=_LAYOUTS, at=st.integers(1, 30), in_node=st.booleans())
def crashing_changes_nothing(layout: Blueprint, at: int, in_node: bool) -> None:
    """Crashing in any node or at any write, and resuming, equals an unbroken run."""
    calls = count(1)
    saver = _Crashing(None if in_node else at)

    def may_crash(name: str) -> None:
        if in_node and next(calls) == at:
            raise Injected(name)

    app = _built(layout, may_crash).compile(saver)
    with suppress(Injected):
        app.invoke({}, _THREAD)
    saver.at = None
    agree(app.invoke(None, _THREAD), _built(layout).compile().invoke({}))


class Text(TypedDict):
    text: str


@law(parts=st.lists(pipelines(), min_size=1, max_size=3), mode=modes(), x=texts())
def straight_graph_is_a_pipe(parts: list[Runnable], mode: str, x: str) -> None:
    """The graph `START -> a -> b`, as a step in any mode, gives what `(a | b).invoke` does."""
    read = RunnableLambda(operator.itemgetter("text"))
    graph = StateGraph(Text).add_edge(START, "0")
    graph.add_sequence([(str(n), read | {"text": part}) for n, part in enumerate(parts)])
    expected = outcome(reduce(operator.or_, parts), "invoke", x)
    agree(outcome(graph.compile() | read, mode, {"text": x}), expected)

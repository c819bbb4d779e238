"""LangGraph's graphs and classes, inside ours and around them."""

import operator
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Annotated, TypedDict

import pytest
import requests
from langchain_core.runnables import RunnableLambda as TheirLambda
from langgraph import channels, graph, managed, types
from langgraph.checkpoint.memory import InMemorySaver as TheirSaver

from lcel import ContextThreadPoolExecutor, RunnableLambda, ensure_config
from lcel.graph import START, InMemorySaver, RetryPolicy, StateGraph, interrupt
from tests.graph.support import ONE, Box, in_a_row, line, says
from tests.support import call, modes


def theirs(*nodes, **options):
    builder = graph.StateGraph(Box).add_sequence([(f"step{n}", f) for n, f in enumerate(nodes)])
    return builder.add_edge(START, "step0").compile(**options)


def pays(state):
    return {"held": "paid"}


WRAPPERS = {
    "node": lambda inner: inner,
    "called": lambda inner: lambda state: {"held": inner.invoke(state)["held"]},
    "with config": lambda inner: (
        lambda state, config: {"held": inner.invoke(state, config)["held"]}
    ),
}


@modes("invoke", "ainvoke", "stream")
@pytest.mark.parametrize(
    "wrap",
    [*WRAPPERS.values(), lambda inner: RunnableLambda(inner.invoke).with_fallbacks([pays])],
)
@pytest.mark.parametrize(
    "inner",
    [
        theirs(pays, interrupt_before=["step0"]),
        theirs(lambda state: {"held": types.interrupt("Pay?")}),
    ],
    ids=["breakpoint", "question"],
)
def test_ours_does_not_run_past_a_pause_of_theirs(mode, wrap, inner):
    shipped = []
    app = in_a_row(Box, wrap(inner), shipped.append, checkpointer=InMemorySaver())
    with pytest.raises(RuntimeError, match="LangGraph's has paused"):
        call(app, mode, {"held": "unpaid"}, ONE)
    assert shipped == []


@modes("invoke", "ainvoke")
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize(
    "inner",
    [
        in_a_row(Box, pays, interrupt_before=["step0"]),
        in_a_row(Box, lambda state: {"held": interrupt("Pay?")}),
    ],
    ids=["breakpoint", "question"],
)
def test_theirs_does_not_run_past_a_pause_of_ours(mode, wrap, inner):
    shipped = []
    app = theirs(wrap(inner), shipped.append, checkpointer=TheirSaver())
    with pytest.raises(RuntimeError, match="inside a node of LangGraph's"):
        call(app, mode, {"held": "unpaid"}, ONE)
    assert shipped == []


def test_without_a_pause_either_runs_inside_the_other():
    assert in_a_row(Box, theirs(pays)).invoke({"held": 0}) == {"held": "paid"}
    assert theirs(in_a_row(Box, pays)).invoke({"held": 0}) == {"held": "paid"}


def test_a_node_that_pauses_in_a_thread_of_its_own_is_refused():
    inner = in_a_row(Box, pays, checkpointer=InMemorySaver(), interrupt_before=["step0"])
    with pytest.raises(RuntimeError, match="Give the checkpointer to the outer graph"):
        in_a_row(Box, inner).invoke({"held": 0}, ONE)


def test_their_commands_sends_and_overwrites_are_obeyed():
    command = types.Command(update={"log": types.Overwrite(["a"])}, goto=[types.Send("b", {})])
    builder = line(a=lambda state: command).add_node("b", says("b")).add_node("c", says("c"))
    builder.add_conditional_edges("b", lambda state: [types.Send("c", {})])
    assert builder.compile().invoke({"log": ["in"]}) == {"log": ["a", "b", "c"]}


@pytest.mark.parametrize(
    "hint",
    [
        Annotated[int, channels.BinaryOperatorAggregate(int, operator.add)],
        Annotated[int, channels.EphemeralValue],
        managed.RemainingSteps,
    ],
)
def test_their_channels_are_refused(hint):
    with pytest.raises(TypeError, match="no channels"):
        StateGraph(TypedDict("Tally", {"total": hint}))


@pytest.mark.parametrize(
    ("error", "is_retried"),
    [
        (requests.ConnectionError(), True),
        (requests.ReadTimeout(), True),
        (requests.exceptions.MissingSchema(), False),
        (urllib.error.URLError("down"), True),
        (urllib.error.HTTPError("", 503, "busy", {}, BytesIO()), True),
        (urllib.error.HTTPError("", 404, "gone", {}, BytesIO()), False),
    ],
)
def test_the_default_policy_knows_the_errors_of_http_clients(error, is_retried):
    assert RetryPolicy().retry_on(error) is is_retried
    getattr(error, "close", int)()  # An `HTTPError` is also an open file.


def counting():
    return line(a=says("a")).add_conditional_edges("a", lambda s: "a" if len(s["log"]) < 40 else [])


def test_the_default_recursion_limit_of_either_library_is_not_handed_on():
    app = counting().compile()
    assert len(app.invoke({}, ensure_config())["log"]) == 40
    assert len((TheirLambda(dict) | app).invoke({})["log"]) == 40
    for step in (
        app.with_config(recursion_limit=500),
        RunnableLambda(dict) | (TheirLambda(dict) | app),
    ):
        with pytest.raises(RecursionError, match="After 25"):
            step.invoke({}, {"recursion_limit": 25})


def in_a_pool(kind):
    inner = in_a_row(Box, lambda state: {"held": interrupt("Pay?")})

    def node(state, config):
        with kind() as pool:
            return {"held": pool.submit(inner.invoke, state, config).result()["held"]}

    return in_a_row(Box, node, pays, checkpointer=InMemorySaver())


def test_a_pause_on_a_thread_without_the_nodes_context_is_not_passed_over():
    with pytest.raises(RuntimeError, match="ContextThreadPoolExecutor"):
        in_a_pool(ThreadPoolExecutor).invoke({"held": None}, ONE)
    paused = in_a_pool(ContextThreadPoolExecutor).invoke({"held": None}, ONE)
    assert paused["__interrupt__"][0].value == "Pay?"

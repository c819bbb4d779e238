"""Nodes, edges, routing, validation, and a compiled graph as a Runnable."""

import asyncio
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple, TypedDict

import pytest
from pydantic import BaseModel

from lcel import Runnable, RunnableLambda
from lcel.graph import (
    END,
    START,
    Command,
    GraphRecursionError,
    InvalidUpdateError,
    RemainingSteps,
    RetryPolicy,
    StateGraph,
    add_messages,
)
from lcel.llm import AIMessage, BaseMessage, tool
from tests.graph.support import ONE, Box
from tests.graph.support import State as Log
from tests.support import call, modes, output


class State(TypedDict, total=False):
    n: int
    note: str


class Chat(TypedDict):
    messages: Annotated[list[BaseMessage], add_messages]


def increment(state):
    return {"n": state["n"] + 1}


def double(state):
    return {"n": state["n"] * 2}


def only(node):
    return StateGraph(State).add_node("only", node).add_edge(START, "only")


def test_nodes_follow_the_edges_and_update_only_the_keys_they_return():
    graph = StateGraph(State)
    graph.add_node(double)  # named after the function
    graph.add_node("plus", increment)
    graph.add_node("idle", lambda state: None)
    graph.set_entry_point("plus")
    graph.add_edge("plus", "idle")
    graph.add_edge("idle", "double")
    graph.add_edge("double", END)
    given = {"n": 1, "note": "kept"}
    assert graph.compile().invoke(given) == {"n": 4, "note": "kept"}
    assert given == {"n": 1, "note": "kept"}


def test_a_router_sees_its_nodes_update_and_can_loop():
    graph = only(double)
    graph.add_conditional_edges("only", lambda s: "only" if s["n"] < 10 else END)
    assert graph.compile().invoke({"n": 1}) == {"n": 16}


def test_a_path_map_turns_labels_into_nodes_even_at_the_entry():
    graph = StateGraph(State).add_node(increment).add_node(double)
    graph.add_conditional_edges(
        START,
        lambda state: "odd" if state["n"] % 2 else "even",
        {"odd": "increment", "even": "double"},
    )
    assert graph.compile().batch([{"n": 3}, {"n": 10}]) == [{"n": 4}, {"n": 20}]


def test_a_command_updates_and_routes_in_one_go():
    def triage(state):
        target = "double" if state["n"] > 0 else END
        return Command(update={"note": "seen"}, goto=target)

    app = only(triage).add_node(double).compile()
    assert app.invoke({"n": 4}) == {"n": 8, "note": "seen"}
    assert app.invoke({"n": -4}) == {"n": -4, "note": "seen"}


def test_a_runaway_loop_stops_at_the_recursion_limit():
    ran = []

    def spin(state):
        ran.append(state["n"])
        assert len(ran) < 100, "the limit was ignored"
        return increment(state)

    app = only(spin).add_edge("only", "only").compile()
    with pytest.raises(GraphRecursionError):
        app.invoke({"n": 0}, {"recursion_limit": 5})
    assert ran == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("mistake", "culprit"),
    [
        (lambda g: g.add_edge("only", "ghost"), "ghost"),
        (lambda g: g.add_edge("ghost", "only"), "ghost"),
        (lambda g: g.add_conditional_edges("only", double, {1: "ghost"}), "ghost"),
        (lambda g: g.add_node("only", double), "only"),
        (lambda g: g.add_node(END, double), END),
    ],
    ids=["edge-to", "edge-from", "path-map", "duplicate", "reserved"],
)
def test_wiring_mistakes_are_named_before_anything_runs(mistake, culprit):
    with pytest.raises(ValueError, match=culprit):
        mistake(only(increment)).compile()


def test_a_graph_without_an_entry_does_not_compile():
    graph = StateGraph(State).add_node(double).add_edge("double", END)
    with pytest.raises(ValueError, match=r"(?i)entry|start"):
        graph.compile()


def test_a_node_must_return_an_update():
    with pytest.raises(InvalidUpdateError):
        only(lambda state: "done").compile().invoke({"n": 1})


def test_a_compiled_graph_is_a_runnable_that_fits_in_a_pipe():
    app = only(double).compile()
    assert isinstance(app, Runnable)
    chain = RunnableLambda(lambda text: {"n": int(text)}) | app | (lambda s: s["n"])
    assert chain.invoke("21") == 42
    assert asyncio.run(chain.abatch(["1", "2"])) == [2, 4]


def test_a_node_can_be_a_chain_with_its_own_retries():
    attempts = []

    def flaky(state):
        attempts.append(state["n"])
        if len(attempts) < 3:
            raise ConnectionError
        return increment(state)

    node = RunnableLambda(flaky).with_retry(wait_exponential_jitter=False) | double
    assert only(node).compile().invoke({"n": 1}) == {"n": 4}
    assert attempts == [1, 1, 1]


def test_a_subgraph_shares_common_keys_and_keeps_the_rest_to_itself():
    class Inner(TypedDict):
        n: int
        scratch: int

    inner = StateGraph(Inner)
    inner.add_node("square", lambda s: {"scratch": s["n"] ** 2})
    inner.add_node("publish", lambda s: {"n": s["scratch"]})
    inner.add_edge(START, "square").add_edge("square", "publish")
    outer = only(inner.compile()).add_node(increment).add_edge("only", "increment")
    assert outer.compile().invoke({"n": 3, "note": "x"}) == {"n": 10, "note": "x"}


def test_an_agent_loops_between_the_model_and_its_tools():
    @tool
    def revenue(week: int) -> int:
        """Revenue for one week of the year."""
        return week * 100

    def model(state):
        seen = [m.content for m in state["messages"] if m.type == "tool"]
        if len(seen) == 2:
            return {"messages": [AIMessage(" then ".join(seen))]}
        week = len(seen) + 1
        call = {"name": "revenue", "args": {"week": week}, "id": f"c{week}"}
        return {"messages": [AIMessage("", tool_calls=[call])]}

    def tools(state):
        calls = state["messages"][-1].tool_calls
        return {"messages": [revenue.invoke(call) for call in calls]}

    graph = StateGraph(Chat).add_node(model).add_node(tools)
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", lambda s: "tools" if s["messages"][-1].tool_calls else END)
    result = graph.compile().invoke({"messages": [("user", "compare two weeks")]})
    roles = [m.type for m in result["messages"]]
    assert roles == ["human", "ai", "tool", "ai", "tool", "ai"]
    assert result["messages"][-1].content == "100 then 200"


@pytest.mark.parametrize(
    ("graph", "given", "message"),
    [
        (only(lambda s: {"nott": ""}), {}, "Node 'only' writes 'nott'.*Did you mean 'note'"),
        (only(double), {"m": 1}, "The input writes 'm'"),
        (only(double), {}, "Node 'only' reads the key 'n', which nothing has written"),
        (only(lambda s: AIMessage("hi")), {}, "AIMessage.*an update is a dict"),
        (only(lambda s: Command(goto="olny")), {}, "'olny'.*Did you mean 'only'"),
        (only(lambda s: Command(graph=Command.PARENT)), {}, "no subgraph"),
        (only(lambda s: {}).add_conditional_edges("only", lambda s: None), {}, "router of 'only'"),
        (only(lambda s: {}).add_conditional_edges("only", lambda s: 2, {1: END}), {}, "names 2"),
        (only(double), None, "no checkpointer"),
    ],
)
def test_a_mistake_at_run_time_is_named(graph, given, message):
    with pytest.raises((InvalidUpdateError, KeyError, ValueError), match=message):
        graph.compile().invoke(given)


def test_a_run_may_take_exactly_as_many_steps_as_its_limit():
    class Counted(State):
        left: RemainingSteps

    graph = StateGraph(Counted).add_node(increment).add_edge(START, "increment")
    graph.add_conditional_edges("increment", lambda s: "increment" if s["left"] else END)
    assert graph.compile().invoke({"n": 0}, {"recursion_limit": 30}) == {"n": 30}


def test_a_state_may_be_a_class():
    class Model(BaseModel):
        n: int
        by: int = 2

    class Pair(NamedTuple):
        n: int
        by: int = 2

    for kind in (Model, Pair):
        graph = StateGraph(kind).add_node("times", lambda s: {"n": s.n * s.by})
        assert graph.set_entry_point("times").compile().invoke(kind(n=3)) == {"n": 6, "by": 2}


def test_input_output_and_private_keys_are_kept_apart():
    class Question(TypedDict):
        n: int

    class Private(TypedDict):
        half: int

    class Answer(TypedDict):
        note: str

    def tell(state: Private):
        return {"note": str(state)}

    graph = StateGraph(State, input_schema=Question, output_schema=Answer)
    graph.add_sequence([("halve", lambda s: {"half": s["n"] // 2}), tell]).set_entry_point("halve")
    assert graph.compile().invoke({"n": 8, "note": "unread"}) == {"note": "{'half': 4}"}


def test_a_subgraph_can_steer_its_parent():
    inner = only(lambda s: Command(graph=Command.PARENT, update={"n": 2}, goto="double"))
    assert only(inner.compile()).add_node(double).compile().invoke({}) == {"n": 4}


@modes()
def test_in_a_pipe_a_graph_gives_its_output_in_every_mode(mode):
    assert output(only(double).compile().pick("n"), mode, {"n": 2}) == 4


def test_a_graph_emits_events_and_ends_with_its_output():
    events = call(only(double).compile().with_config(tags=["t"]), "astream_events", {"n": 2})
    assert [(each["event"][9:], each["name"], each["tags"]) for each in events] == [
        ("start", "LangGraph", ["t"]),
        ("start", "only", ["graph:step:1", "t"]),
        ("end", "only", ["graph:step:1", "t"]),
        ("stream", "LangGraph", ["t"]),
        ("end", "LangGraph", ["t"]),
    ]
    assert events[1]["metadata"]["langgraph_node"] == "only"
    assert events[-1]["data"]["output"] == {"n": 4}


def test_a_drawing_shows_every_way_that_a_run_can_go():
    def triage(state) -> Command[Literal["only", "__end__"]]:
        return Command(goto=END)

    graph = only(only(double).compile()).add_node(triage).add_node(double)
    app = graph.add_conditional_edges(
        "only", double, {"ok": "double", "triage": "triage"}
    ).compile()
    assert set(app.get_graph().edges) == {
        (START, "only", None, False),
        ("only", "double", "ok", True),
        ("only", "triage", None, True),
        ("triage", "only", None, True),
        ("triage", END, None, True),
        ("double", END, None, False),
    }
    assert "only:only" in app.get_graph(xray=True).draw_ascii()
    assert "triage" in (RunnableLambda(dict) | app).get_graph().draw_mermaid()


def test_a_node_can_have_a_retry_policy():
    failures = [ConnectionError(), ConnectionError()]

    def fetch(state):
        if failures:
            raise failures.pop()
        return {"log": ["fetched"]}

    policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=ConnectionError)
    graph = StateGraph(Log).add_node("fetch", fetch, retry_policy=policy).add_edge(START, "fetch")
    assert graph.compile().invoke({"log": []}) == {"log": ["fetched"]}


def test_nodes_named_by_a_str_enum_run_on_sqlite(sqlite):
    class Stage(StrEnum):
        DRAFT = "draft"
        SEND = "send"

    graph = StateGraph(Box)
    graph.add_node(Stage.DRAFT, lambda state: {"held": "drafted"})
    graph.add_node(Stage.SEND, lambda state: {"held": state["held"] + ", sent"})
    graph.add_edge(START, Stage.DRAFT)
    graph.add_edge(Stage.DRAFT, Stage.SEND)
    app = graph.compile(checkpointer=sqlite)
    assert app.invoke({"held": ""}, ONE) == {"held": "drafted, sent"}


def test_subgraphs_are_listed_by_their_paths():
    inner = only(increment).compile()
    middle = only(inner).compile()
    app = only(increment).add_node("team", middle | dict).add_edge("only", "team").compile()
    assert [*app.get_subgraphs()] == [("team", middle)]
    assert [*app.get_subgraphs(recurse=True)] == [("team", middle), ("team|only", inner)]
    assert [*app.get_subgraphs(namespace="team|only", recurse=True)] == [("team|only", inner)]

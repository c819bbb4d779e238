"""The differences in tools, retries and states that docs/migrating.md lists, on both libraries."""

import contextvars
import operator
from types import SimpleNamespace
from typing import Annotated, TypedDict

import httpx
import pytest
from langchain_core import tools
from langgraph import prebuilt
from langgraph.cache.memory import InMemoryCache
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel, Field

from tests.graph.support import ONE, State
from tests.langchain import libraries
from tests.support import run

OURS = libraries.OURS
THEIRS = SimpleNamespace(
    **vars(libraries.THEIRS),
    tool=tools.tool,
    InMemoryCache=InMemoryCache,
    InMemoryStore=InMemoryStore,
    ToolNode=prebuilt.ToolNode,
    tools_condition=prebuilt.tools_condition,
)


def on_both(program):
    """lcel's result and then LangGraph's. For an error, its class's name."""

    def result(lib):
        try:
            return program(lib)
        except Exception as error:
            return type(error).__name__

    return result(OURS), result(THEIRS)


def only(lib, schema, node, **options):
    return lib.StateGraph(schema).add_node("a", node, **options).add_edge(lib.START, "a")


def answer(lib, tool):
    asks = lib.AIMessage("", tool_calls=[{"name": tool.name, "args": {}, "id": "c"}])
    app = only(lib, lib.MessagesState, lib.ToolNode([tool])).compile(store=lib.InMemoryStore())
    last = app.invoke({"messages": [asks]})["messages"][-1]
    return last.content if last.status == "success" else last.status


def test_start_events_carry_their_input():
    async def inputs(lib):
        events = (lib.RunnableLambda(abs) | (lambda n: n)).astream_events(-1, version="v2")
        return [e["data"].get("input") async for e in events if e["event"] == "on_chain_start"]

    assert on_both(lambda lib: run(inputs(lib))) == ([-1, -1, 1], [-1, None, None])


def test_an_unreadable_call_is_routed_to_the_tools_and_answered():
    def program(lib):
        broken = {"name": "f", "args": "{", "id": "c", "error": "cut off"}
        chat = {"messages": [lib.AIMessage("", invalid_tool_calls=[broken])]}
        result = only(lib, lib.MessagesState, lib.ToolNode([])).compile().invoke(chat)
        return lib.tools_condition(chat), [each.status for each in result["messages"][1:]]

    assert on_both(program) == (("tools", ["error"]), ("__end__", []))


def injected(
    chat: Annotated[list, prebuilt.InjectedState("messages")],
    store: Annotated[object, prebuilt.InjectedStore()],
) -> str:
    """Look around."""
    return f"{len(chat)} {type(store).__name__}"


def with_runtime(runtime: prebuilt.ToolRuntime) -> str:
    """Look around."""
    return runtime.tool_call_id


def test_state_and_store_are_injected_into_the_tools_of_either_library():
    assert on_both(lambda lib: answer(lib, lib.tool(injected))) == ("1 InMemoryStore",) * 2
    theirs = tools.tool(injected)
    assert on_both(lambda lib: answer(lib, theirs)) == ("1 InMemoryStore",) * 2


def test_a_tool_runtime_is_not_injected():
    assert on_both(lambda lib: answer(lib, lib.tool(with_runtime))) == ("TypeError", "c")


def busy():
    return httpx.HTTPStatusError("busy", request=None, response=httpx.Response(429))


@pytest.mark.parametrize("error", [TimeoutError(), busy()])
def test_the_default_policy_retries_timeouts_and_busy_servers(error):
    def program(lib):
        errors = [error]

        def node(state):
            if errors:
                raise errors.pop()

        policy = lib.RetryPolicy(initial_interval=0, jitter=False)
        return only(lib, State, node, retry_policy=policy).compile().invoke({"log": []})

    assert on_both(program) == ({"log": []}, type(error).__name__)


def test_a_made_default_and_a_reducers_default_are_kept():
    class Wallet(BaseModel):
        owner: str = Field(default_factory=lambda: "made")
        credits: Annotated[int, operator.add] = 10

    def program(lib):
        return only(lib, Wallet, lambda wallet: {"credits": -1}).compile().invoke({})

    assert on_both(program) == ({"owner": "made", "credits": 9}, {"credits": -1})


def test_parallel_subgraphs_may_read_one_key():
    class Review(TypedDict):
        text: str

    def program(lib):
        inner = only(lib, Review, lambda state: None).compile()
        graph = only(lib, Review, inner).add_node("b", inner).add_edge(lib.START, "b")
        return graph.compile().invoke({"text": "good"})

    assert on_both(program) == ({"text": "good"}, "InvalidUpdateError")


def test_a_subgraphs_past_checkpoint_cannot_be_resumed_from():
    def program(lib):
        ran = []
        inner = only(lib, State, lambda state: ran.append("a"))
        inner.add_node("ask", lambda state: lib.interrupt("?")).add_edge("a", "ask")
        app = only(lib, State, inner.compile()).compile(lib.InMemorySaver())
        app.invoke({"log": []}, ONE)
        history = app.get_state_history(app.get_state(ONE).tasks[0].state)
        past = next(each for each in history if each.next == ("a",))
        app.invoke(None, past.config)
        return ran

    assert on_both(program) == ("ValueError", ["a", "a"])


def test_a_subgraph_does_not_repeat_its_parents_list():
    def program(lib):
        inner = only(lib, State, lambda state: {"log": ["inner"]}).compile()
        return only(lib, State, inner).compile().invoke({"log": ["in"]})["log"]

    assert on_both(program) == (["in", "inner"], ["in", "in", "inner"])


def test_a_list_that_is_handed_back_is_no_write():
    def program(lib):
        return only(lib, State, lambda state: {**state}).compile().invoke({"log": ["in"]})["log"]

    assert on_both(program) == (["in"], ["in", "in"])


def test_a_finished_tool_call_does_not_run_again_after_a_pause():
    def program(lib):
        sent = []
        email = lib.tool("email", description="Write.")(lambda: sent.append("email"))
        refund = lib.tool("refund", description="Ask.")(lambda: lib.interrupt("?"))
        calls = [{"name": name, "args": {}, "id": name} for name in ("email", "refund")]
        graph = only(lib, lib.MessagesState, lib.ToolNode([email, refund]))
        app = graph.compile(lib.InMemorySaver())
        app.invoke({"messages": [lib.AIMessage("", tool_calls=calls)]}, ONE)
        app.invoke(lib.Command(resume="yes"), ONE)
        return len(sent)

    assert on_both(program) == (1, 2)


def test_an_answer_that_comes_before_its_question_is_refused():
    def program(lib):
        graph = only(lib, State, lambda state: {"log": [lib.interrupt("?")]})
        app = graph.compile(lib.InMemorySaver(), interrupt_before=["a"])
        app.invoke({"log": []}, ONE)
        return app.invoke(lib.Command(resume="yes"), ONE)

    assert on_both(program) == ("ValueError", {"log": ["yes"]})


def test_a_cached_result_is_not_used_for_another_context():
    def program(lib):
        policy = lib.CachePolicy()
        graph = only(lib, State, lambda s, runtime: {"log": [runtime.context]}, cache_policy=policy)
        app = graph.compile(cache=lib.InMemoryCache())
        return [app.invoke({"log": []}, context=user)["log"] for user in ("ann", "bob")]

    assert on_both(program) == ([["ann"], ["bob"]], [["ann"], ["ann"]])


def test_a_question_that_has_changed_is_asked_again():
    def program(lib):
        prices = [5000, 5]
        graph = only(lib, State, lambda state: {"log": [lib.interrupt(prices.pop())]})
        (app := graph.compile(lib.InMemorySaver())).invoke({"log": []}, ONE)
        return app.invoke(lib.Command(resume="yes"), ONE)["log"]

    assert on_both(program) == ([], ["yes"])


def test_a_second_run_on_a_busy_thread_raises():
    def program(lib):
        def node(state):
            if state["log"] == ["first"]:
                contextvars.Context().run(app.invoke, {"log": ["second"]}, ONE)

        app = only(lib, State, node).compile(lib.InMemorySaver())
        return app.invoke({"log": ["first"]}, ONE, durability="sync")["log"]

    assert on_both(program) == ("ThreadConflictError", ["first"])

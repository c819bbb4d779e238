"""A tool call runs once, gets its own answer, and is checked once."""

import asyncio
import itertools
from typing import Annotated

import pytest
from langchain_core.tools import tool as their_tool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, field_validator

from lcel.graph import (
    START,
    Command,
    InMemorySaver,
    MessagesState,
    RetryPolicy,
    Runtime,
    Send,
    StateGraph,
    ToolNode,
    interrupt,
)
from lcel.llm import AIMessage, ToolMessage, tool
from tests.graph.support import ONE, State, in_a_row, line
from tests.support import PATIENCE, call, modes, retrying, run

either_library = pytest.mark.parametrize("as_tool", [tool, their_tool], ids=["ours", "theirs"])


def asking(*calls, id=None):
    listed = [{"name": n, "args": a, "id": id or f"c{i}"} for i, (n, a) in enumerate(calls)]
    return {"messages": [AIMessage("", tool_calls=listed, id="asks")]}


def texts(state):
    return [each.text for each in state["messages"] if each.type == "tool"]


class Desk:
    def __init__(self):
        self.done, self.outage = [], [ConnectionError()]

    def email(self) -> str:
        """Write to the customer."""
        self.done.append("email")
        return "sent"

    def refund(self, order: str) -> str:
        """Refund an order, if a person agrees."""
        answer = interrupt(order)
        self.done.append(order)
        return f"{order}: {answer}"

    def ship(self) -> str:
        """Fail once."""
        if self.outage:
            raise self.outage.pop()
        return "shipped"

    def node(self, as_tool=tool):
        return ToolNode([*map(as_tool, (self.email, self.refund, self.ship))])


@either_library
@pytest.mark.parametrize("id", [None, "same"])
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("order", [("invoke", "astream"), ("ainvoke", "stream")], ids="-".join)
def test_each_call_runs_once_however_the_answers_come(saver, as_tool, id, is_nested, order):
    desk, mode = Desk(), itertools.cycle(order)
    node = in_a_row(MessagesState, desk.node(as_tool)) if is_nested else desk.node(as_tool)
    app = in_a_row(MessagesState, node, checkpointer=saver)
    calls = asking(("refund", {"order": "A"}), ("email", {}), ("refund", {"order": "B"}), id=id)
    call(app, next(mode), calls, ONE)
    a, b = app.get_state(ONE).interrupts
    call(app, next(mode), Command(resume={b.id: "no"}), ONE)
    assert app.get_state(ONE).interrupts == (a,)
    call(app, next(mode), Command(resume="yes"), ONE)
    assert texts(app.get_state(ONE).values) == ["A: yes", "sent", "B: no"]
    assert desk.done == ["email", "B", "A"]


@modes("invoke", "ainvoke")
def test_a_finished_call_does_not_run_again_after_a_siblings_error(saver, mode):
    desk = Desk()
    app = in_a_row(MessagesState, desk.node(), checkpointer=saver)
    with pytest.raises(ConnectionError):
        call(app, mode, asking(("email", {}), ("ship", {})), ONE)
    assert (texts(call(app, mode, None, ONE)), desk.done) == (["sent", "shipped"], ["email"])


@modes("invoke", "ainvoke")
def test_nor_does_it_when_the_node_is_retried(mode):
    desk, policy = Desk(), RetryPolicy(initial_interval=0, jitter=False)
    graph = StateGraph(MessagesState).add_node(desk.node(), retry_policy=policy)
    output = call(
        graph.add_edge(START, "tools").compile(), mode, asking(("email", {}), ("ship", {}))
    )
    assert (texts(output), desk.done) == (["sent", "shipped"], ["email"])


def test_a_call_keeps_its_question_when_an_edit_removes_another(saver):
    desk = Desk()
    app = in_a_row(MessagesState, desk.node(), checkpointer=saver)
    calls = asking(("refund", {"order": "A"}), ("refund", {"order": "B"}))
    a, b = app.invoke(calls, ONE)["__interrupt__"]
    [reply] = calls["messages"]
    app.update_state(
        ONE, {"messages": [reply.model_copy(update={"tool_calls": reply.tool_calls[1:]})]}
    )
    assert app.invoke(Command(resume={a.id: "yes"}), ONE)["__interrupt__"] == [b]
    assert desk.done == []


def test_the_same_call_in_a_later_turn_runs_again(saver):
    desk = Desk()
    app = in_a_row(MessagesState, desk.node(), checkpointer=saver)
    for _ in range(2):
        app.invoke(asking(("email", {})), ONE)
    assert desk.done == ["email", "email"]


@pytest.mark.parametrize("is_sent", [False, True])
@pytest.mark.parametrize("stop", ["pause", "error"])
def test_an_async_sibling_is_not_stopped_halfway(stop, is_sent):
    log, stopping = [], asyncio.Event()

    async def transfer() -> str:
        """Move money."""
        log.append("debit")
        await stopping.wait()
        for _ in range(500):
            await asyncio.sleep(0)
        log.append("credit")
        return "moved"

    async def other() -> str:
        """Stop, the first time."""
        if stopping.is_set():
            return "fine"
        stopping.set()
        return interrupt("?") if stop == "pause" else 1 / 0

    def each_call(state):
        return [Send("tools", [each]) for each in state["messages"][-1].tool_calls]

    graph = StateGraph(MessagesState).add_node(ToolNode([transfer, other]))
    graph.add_conditional_edges(START, each_call if is_sent else lambda state: "tools")
    app = graph.compile(InMemorySaver())

    async def main():
        first = app.ainvoke(asking(("transfer", {}), ("other", {})), ONE)
        await asyncio.gather(first, return_exceptions=True)
        return await app.ainvoke(None, ONE)

    assert (texts(run(main())), log) == (["moved", "fine"], ["debit", "credit"])


def test_a_remembering_subgraph_in_a_tool_goes_with_that_tool(saver):
    def expert(name):
        inner = in_a_row(State, lambda state: None, checkpointer=True)
        return tool(name, description="Ask.")(lambda word: inner.invoke({"log": [word]})["log"])

    app = in_a_row(MessagesState, ToolNode([expert("fruit"), expert("fish")]), checkpointer=saver)
    app.invoke(asking(("fruit", {"word": "fig"}), ("fish", {"word": "cod"})), ONE)
    output = app.invoke(asking(("fish", {"word": "eel"}), ("fruit", {"word": "yam"})), ONE)
    assert texts(output)[-2:] == ['["cod", "eel"]', '["fig", "yam"]']


@either_library
@modes("invoke", "ainvoke")
def test_arguments_are_checked_once_and_only_their_errors_go_to_the_model(as_tool, mode):
    checked = []

    class Arguments(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def count(cls, n):
            checked.append(n)
            return n

    @as_tool(args_schema=Arguments)
    def half(n):
        """Halve a number. On an odd one, the function itself has a bug."""
        return Arguments(n="half" if n % 2 else n // 2).n if n else 0

    node = ToolNode([half])
    assert (texts(call(node, mode, asking(("half", {"n": 0})))), checked) == (["0"], [0])
    assert call(node, mode, asking(("half", {"n": "x"})))["messages"][0].status == "error"
    with pytest.raises(ValueError, match="half"):
        call(node, mode, asking(("half", {"n": 1})))


@either_library
@pytest.mark.parametrize(
    "wrap",
    [
        lambda step: step,
        lambda step: step.with_retry(stop_after_attempt=1),
        lambda step: step.with_config(tags=["a"]).with_fallbacks([step]),
        lambda step: step.bind(),
    ],
)
def test_a_model_neither_sets_nor_sees_a_hidden_argument(as_tool, wrap):
    @as_tool
    def whoami(loud: bool, user: Annotated[str, InjectedState("user")]) -> str:
        """Say who is asking."""
        return user

    calls = asking(("whoami", {"loud": True, "user": "bob"}), ("whoami", {}))
    answer, complaint = texts(ToolNode([wrap(whoami)]).invoke({"user": "ada", **calls}))
    assert (answer, complaint) == ("ada", "loud: Field required")


def test_a_tool_in_a_timeout_keeps_its_name_and_is_given_the_runtime():
    @tool
    def whoami(runtime: Runtime) -> str:
        """Say who is asking."""
        return runtime.context

    app = in_a_row(MessagesState, ToolNode([retrying(whoami.with_timeout(PATIENCE))]))
    assert texts(app.invoke(asking(("whoami", {"runtime": "bob"})), context="ada")) == ["ada"]


def test_a_tool_may_give_a_list_with_a_command(saver):
    class Seated(MessagesState):
        seat: str

    def reserve() -> list:
        """Reserve a seat."""
        return [Command(update={"seat": "14C"}), ToolMessage("Done.", tool_call_id="c0")]

    app = in_a_row(Seated, ToolNode([reserve]), checkpointer=saver)
    output = app.invoke(asking(("reserve", {})), ONE)
    assert (output["seat"], texts(output)) == ("14C", ["Done."])


def test_every_command_for_the_parent_is_obeyed():
    def hand_over(to: str) -> Command:
        """Pass the chat on."""
        return Command(graph=Command.PARENT, goto=to)

    graph = line(MessagesState, team=in_a_row(MessagesState, ToolNode([hand_over])))
    for name in "ab":
        graph.add_node(name, lambda state, name=name: {"messages": [name]})
    output = graph.compile().invoke(asking(("hand_over", {"to": "a"}), ("hand_over", {"to": "b"})))
    assert [each.text for each in output["messages"]] == ["", "a", "b"]


@either_library
@pytest.mark.parametrize("is_async", [False, True])
def test_the_input_of_a_tools_subgraph_may_differ_each_time(as_tool, is_async):
    clock, inner = itertools.count(), in_a_row(State, lambda s: {"log": [interrupt(s["log"])]})

    def ask():
        return inner.invoke({"log": [next(clock)]})["log"][-1]

    async def aask():
        return ask()

    step = as_tool("ask", description="Ask.")(aask if is_async else ask)
    app = in_a_row(MessagesState, ToolNode([step]), checkpointer=InMemorySaver())
    run(app.ainvoke(asking(("ask", {})), ONE))
    assert texts(run(app.ainvoke(Command(resume="yes"), ONE))) == ["yes"]

"""`ToolNode` and `tools_condition`."""

import asyncio
import threading

import pytest

from lcel.graph import (
    START,
    Command,
    InMemorySaver,
    MessagesState,
    StateGraph,
    ToolNode,
    interrupt,
    tools_condition,
)
from lcel.llm import AIMessage, HumanMessage, ToolMessage, tool
from tests.graph.support import ONE, line
from tests.support import PATIENCE

ASK = {"messages": [HumanMessage("Go.")]}


def agent(tools, *calls, **options):
    """A model that asks for `calls` once, and then repeats what the tools said."""

    def model(state):
        said = [m.content for m in state["messages"] if m.type == "tool"]
        asks = [{"name": n, "args": a, "id": f"c{i}"} for i, (n, a) in enumerate(calls)]
        return {
            "messages": [AIMessage("; ".join(said)) if said else AIMessage("", tool_calls=asks)]
        }

    graph = StateGraph(MessagesState)
    graph.add_node("model", model)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(**options)


@tool
def area(width: int, height: int) -> int:
    """Multiply two lengths."""
    return width * height


def test_a_tool_node_runs_the_calls_together_and_answers_in_their_order():
    both = threading.Barrier(2, timeout=PATIENCE)

    @tool
    def echo(word: str) -> str:
        """Say it back."""
        both.wait()
        return word

    messages = agent([echo], ("echo", {"word": "a"}), ("echo", {"word": "b"})).invoke(ASK)[
        "messages"
    ]
    assert [m.tool_call_id for m in messages if m.type == "tool"] == ["c0", "c1"]
    assert messages[-1].content == "a; b"


def test_a_tool_node_takes_plain_and_async_functions():
    async def shout(word: str) -> str:
        """Say it loudly."""
        return word.upper()

    app = agent([shout, area], ("shout", {"word": "a"}), ("area", {"width": 2, "height": 3}))
    assert asyncio.run(app.ainvoke(ASK))["messages"][-1].content == "A; 6"


@pytest.mark.parametrize(
    ("call", "mention"), [(("volume", {}), "area"), (("area", {"width": 2}), "height")]
)
def test_a_call_that_the_model_got_wrong_goes_back_to_it(call, mention):
    [answer] = [m for m in agent([area], call).invoke(ASK)["messages"] if m.type == "tool"]
    assert answer.status == "error"
    assert mention in answer.content


def test_a_tools_own_error_is_raised():
    with pytest.raises(ConnectionError):
        agent([broken], ("broken", {})).invoke(ASK)


def test_a_tool_can_ask_for_approval():
    def pay(cents: int) -> str:
        """Pay, if a person agrees."""
        return interrupt(cents)

    app = agent([pay], ("pay", {"cents": 5}), checkpointer=InMemorySaver())
    assert app.invoke(ASK, ONE)["__interrupt__"][0].value == 5
    assert app.invoke(Command(resume="paid"), ONE)["messages"][-1].content == "paid"


def broken() -> str:
    """Fail."""
    raise ConnectionError("down")


def apologise(error: ConnectionError):
    return f"Sorry: {error}"


def only_for_keys(error: KeyError):
    return "No such key."


def answer(handling, name):
    node = ToolNode([broken, area], handle_tool_errors=handling)
    [message] = node.invoke([AIMessage("", tool_calls=[{"name": name, "args": {}, "id": "c"}])])
    return message


@pytest.mark.parametrize(
    ("handling", "text"),
    [
        (True, "Error: ConnectionError('down')"),
        ("Try later.", "Try later."),
        (OSError, "Error: ConnectionError('down')"),
        ((KeyError, OSError), "Error: ConnectionError('down')"),
        (apologise, "Sorry: down"),
        (lambda error: str(error), "down"),
    ],
)
def test_a_handled_error_is_the_answer(handling, text):
    message = answer(handling, "broken")
    assert (message.content, message.status, message.tool_call_id) == (text, "error", "c")


@pytest.mark.parametrize("handling", [False, KeyError, only_for_keys])
def test_an_error_that_is_not_handled_is_raised(handling):
    with pytest.raises(ConnectionError):
        answer(handling, "broken")


def test_without_handling_bad_arguments_are_raised_too():
    with pytest.raises(ValueError, match="width"):
        answer(False, "area")


def test_a_tool_may_return_a_command():
    class Desk(MessagesState):
        owner: str

    def hand_over() -> Command:
        """Pass the chat on."""
        done = ToolMessage("passed", tool_call_id="a")
        return Command(update={"owner": "sales", "messages": [done]}, goto="sales")

    calls = [
        {"name": "hand_over", "args": {}, "id": "a"},
        {"name": "area", "args": {"width": 2, "height": 3}, "id": "b"},
    ]
    graph = line(Desk, tools=ToolNode([hand_over, area]))
    graph.add_node("sales", lambda state: {"messages": [AIMessage(state["owner"])]})
    result = graph.compile().invoke({"messages": [AIMessage("", tool_calls=calls)]})
    assert [each.content for each in result["messages"]] == ["", "passed", "6", "sales"]

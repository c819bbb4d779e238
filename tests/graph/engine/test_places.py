"""Questions and subgraphs are known again by their places, whatever their order in time."""

import itertools
import threading

import pytest

from lcel import RunnableLambda, RunnableParallel
from lcel.graph import Command, InMemorySaver, ToolNode, interrupt
from lcel.llm import AIMessage
from tests.graph.support import ONE, Box, in_a_row
from tests.support import PATIENCE, call, retrying

NAMES = ["landlord", "stranger"]
VERDICTS = {"landlord": "yes", "stranger": "no"}


class Race:
    """Two payments that each need an answer. In each run, the other one asks first."""

    def __init__(self, first, through_a_subgraph):
        self.order, self.begun = itertools.cycle([first, *{*NAMES} - {first}]), []
        inner = in_a_row(Box, self.begin, lambda state: {"held": interrupt(state["held"])})
        self.ask = (
            (lambda name: inner.invoke({"held": name})["held"]) if through_a_subgraph else interrupt
        )

    def begin(self, state):
        self.begun.append(state["held"])

    def pay(self, name: str) -> str:
        """Pay someone, if a person agrees."""
        assert name == self.first or self.asked.wait(PATIENCE)
        try:
            return f"{name}: {self.ask(name)}"
        finally:
            self.asked.set()

    def run(self, app, mode, given):
        self.first, self.asked = next(self.order), threading.Event()
        return call(app, mode, given, ONE)


def in_a_batch(pay):
    return "invoke", lambda state: {"held": RunnableLambda(pay).batch(NAMES)}


def in_an_async_batch(pay):
    async def node(state):
        return {"held": await RunnableLambda(pay).abatch(NAMES)}

    return "ainvoke", node


def in_a_parallel(pay):
    both = RunnableParallel(a=lambda _: pay(NAMES[0]), b=lambda _: pay(NAMES[1]))
    return "invoke", both | (lambda paid: {"held": [paid["a"], paid["b"]]})


def in_a_tool_node(pay):
    calls = [{"name": "pay", "args": {"name": name}, "id": name} for name in NAMES]
    node, chat = ToolNode([pay]), [AIMessage("", tool_calls=calls)]
    return "invoke", lambda state: {"held": [each.content for each in node.invoke(chat)]}


@pytest.mark.parametrize("first", NAMES)
@pytest.mark.parametrize("through_a_subgraph", [False, True])
@pytest.mark.parametrize(
    "arrange",
    [
        in_a_batch,
        in_an_async_batch,
        in_a_tool_node,
        in_a_parallel,
    ],
)
def test_each_call_gets_its_own_answer_whichever_asks_first(
    saver, arrange, through_a_subgraph, first
):
    race, asked = Race(first, through_a_subgraph), []
    mode, node = arrange(race.pay)
    app = in_a_row(Box, node, checkpointer=saver)
    result = race.run(app, mode, {"held": None})
    while questions := result.get("__interrupt__"):
        asked += [each.value for each in questions]
        assert len(asked) <= 2
        result = race.run(app, mode, Command(resume={q.id: VERDICTS[q.value] for q in questions}))
    assert result == {"held": ["landlord: yes", "stranger: no"]}
    assert sorted(race.begun) == (NAMES if through_a_subgraph else [])


def test_a_retry_does_not_ask_an_answered_question_again():
    failures = [ConnectionError("The mail server is busy.")]

    def send(state):
        answer = interrupt("Send it?")
        if failures:
            raise failures.pop()
        return {"held": answer}

    node = RunnableLambda(send).with_retry(
        retry_if_exception_type=(ConnectionError,), wait_exponential_jitter=False
    )
    app = in_a_row(Box, node, checkpointer=InMemorySaver())
    app.invoke({"held": None}, ONE)
    assert app.invoke(Command(resume="yes"), ONE) == {"held": "yes"}


def test_a_retry_around_a_subgraph_keeps_its_answer(saver):
    failures = [ConnectionError()]

    def send(state):
        if failures:
            raise failures.pop()

    inner = in_a_row(Box, lambda state: {"held": interrupt("Send it?")}, send)
    app = in_a_row(Box, retrying(inner), checkpointer=saver)
    app.invoke({"held": None}, ONE)
    assert (app.invoke(Command(resume="yes"), ONE), failures) == ({"held": "yes"}, [])


def test_a_retry_after_a_subgraph_has_finished_keeps_its_answer(saver):
    begun, failures = [], [ConnectionError()]
    inner = in_a_row(Box, begun.append, lambda state: {"held": interrupt("Send it?")})

    def node(state):
        output = inner.invoke(state)
        if failures:
            raise failures.pop()
        return output

    app = in_a_row(Box, retrying(RunnableLambda(node)), checkpointer=saver)
    app.invoke({"held": None}, ONE)
    assert (app.invoke(Command(resume="yes"), ONE), len(begun)) == ({"held": "yes"}, 1)

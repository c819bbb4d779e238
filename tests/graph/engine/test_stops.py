"""A pause or a command for the parent gets out of a `TaskGroup`."""

import asyncio

import pytest

from lcel.graph import Command, InMemorySaver, MessagesState, ToolNode, interrupt
from lcel.llm import AIMessage
from tests.graph.support import ONE, Box, in_a_row
from tests.support import run

asking = in_a_row(Box, lambda state: {"held": interrupt(state["held"])})


def test_a_gather_that_returns_exceptions_finishes_a_subgraph_beside_a_pause():
    paid = []

    async def main():
        has_paused = asyncio.Event()

        async def pay(state):
            paid.append("once")
            await has_paused.wait()

        async def ask():
            try:
                return await asking.ainvoke({"held": "Sure?"})
            finally:
                has_paused.set()

        async def node(state):
            calls = in_a_row(Box, pay).ainvoke({"held": None}), ask()
            return (await asyncio.gather(*calls, return_exceptions=True))[1]

        app = in_a_row(Box, node, checkpointer=InMemorySaver())
        await app.ainvoke({"held": None}, ONE)
        return await app.ainvoke(Command(resume="yes"), ONE)

    assert (run(main()), paid) == ({"held": "yes"}, ["once"])


async def in_a_group(*coroutines):
    async with asyncio.TaskGroup() as group:
        tasks = [*map(group.create_task, coroutines)]
    return [each.result() for each in tasks]


async def ask(name):
    return (await asking.ainvoke({"held": name}))["held"]


def answered(app, given):
    output = run(app.ainvoke(given, ONE))
    for _ in range(3):
        answers = {each.id: each.value.upper() for each in output.get("__interrupt__", ())}
        if answers:
            output = run(app.ainvoke(Command(resume=answers), ONE))
    return output


def test_each_subgraph_in_nested_groups_gets_its_own_answer(saver):
    async def node(state):
        return {"held": await in_a_group(ask("a"), in_a_group(ask("b"), ask("c")))}

    assert answered(in_a_row(Box, node, checkpointer=saver), {}) == {"held": ["A", ["B", "C"]]}


def test_a_pause_in_a_tools_group_lets_the_other_calls_finish():
    async def approve() -> str:
        """Ask."""
        return (await in_a_group(ask("a")))[0]

    async def pay() -> str:
        """Pay."""
        payments.append("paid")
        return "receipt"

    payments, calls = [], [{"name": name, "args": {}, "id": name} for name in ("approve", "pay")]
    app = in_a_row(MessagesState, ToolNode([approve, pay]), checkpointer=InMemorySaver())
    run(app.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, {**ONE, "max_concurrency": 1}))
    assert payments == ["paid"]
    output = run(app.ainvoke(Command(resume="yes"), ONE))
    assert [each.content for each in output["messages"][1:]] == ["yes", "receipt"]
    assert payments == ["paid"]


def test_a_command_in_a_group_reaches_the_parent():
    inner = in_a_row(Box, lambda state: Command(graph=Command.PARENT, update={"held": "up"}))

    async def node(state):
        await in_a_group(inner.ainvoke({}))

    assert run(in_a_row(Box, node).ainvoke({})) == {"held": "up"}


def test_an_error_in_a_group_comes_before_a_pause():
    async def pause():
        interrupt("Go?")

    async def fail():
        raise KeyError("lost")

    async def node(state):
        await in_a_group(pause(), fail())

    with pytest.raises(ExceptionGroup) as raised:
        run(in_a_row(Box, node, checkpointer=InMemorySaver()).ainvoke({}, ONE))
    assert [type(each) for each in raised.value.exceptions] == [KeyError]

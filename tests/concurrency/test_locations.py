"""An error keeps its type and message, and a note says where in the pipeline it arose."""

import asyncio
import re
import traceback
from operator import itemgetter
from typing import TypedDict

import pytest

from lcel import RunnableLambda
from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int


def printed(error):
    """The type, message and notes, as they end a traceback."""
    return "".join(traceback.format_exception_only(error))


@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
def test_error_in_a_node_names_the_node(mode):
    node = RunnableLambda(itemgetter("n")) | len
    app = StateGraph(State).add_node("price", node).add_edge(START, "price").compile()
    with pytest.raises(TypeError) as caught:
        app.invoke({"n": 0}) if mode == "invoke" else asyncio.run(app.ainvoke({"n": 0}))
    assert "price" in printed(caught.value)


def test_error_in_a_pipe_names_the_step():
    parse = RunnableLambda(int).with_config(run_name="quantity")
    chain = RunnableLambda(str.strip) | {"count": parse, "size": len}
    with pytest.raises(ValueError) as caught:
        chain.invoke("x")
    assert "quantity" in printed(caught.value)


def test_error_in_a_batch_names_the_step_and_the_input():
    def quantity(text):
        return int(text)

    chain = RunnableLambda(str.strip) | quantity | abs
    with pytest.raises(ValueError) as caught:
        chain.batch(["1"] * 37 + ["x"])
    assert str(caught.value) == "invalid literal for int() with base 10: 'x'"
    assert "quantity" in printed(caught.value)
    assert re.search("3[78]", printed(caught.value))


def test_an_error_that_is_raised_again_and_again_does_not_grow():
    down = ConnectionError("down")

    def fetch(_):
        raise down

    chain = RunnableLambda(str.strip) | fetch
    for _ in range(200):
        with pytest.raises(ConnectionError):
            chain.invoke("x")
    assert "fetch" in printed(down)
    assert len(printed(down)) < 500

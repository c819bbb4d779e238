"""An error keeps its type and message, and a note says where in the pipeline it arose."""

import asyncio
import re
import traceback
from functools import partial
from operator import attrgetter, itemgetter
from typing import TypedDict

import pytest

from lcel import RunnableLambda
from lcel.graph import START, StateGraph
from tests.support import PATIENCE, call, modes, retrying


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


def refuse(x, reason=None):
    raise KeyError(x)


async def arefuse(x):
    raise KeyError(x)


class Refuser:
    def __call__(self, x):
        raise KeyError(x)


def note_of(step, mode):
    with pytest.raises(Exception) as caught:
        call(step, mode, "x")
    [note] = caught.value.__notes__
    return note.removeprefix("Raised in ")


@modes("invoke", "ainvoke", "stream", "astream")
@pytest.mark.parametrize(
    ("step", "name"),
    [
        (refuse, "refuse"),
        (int, "int"),
        (itemgetter("k"), "operator.itemgetter('k')"),
        (attrgetter("k"), "operator.attrgetter('k')"),
        (partial(refuse, reason="long"), "refuse"),
        (Refuser(), "Refuser"),
        (RunnableLambda(Refuser(), arefuse), "Refuser"),
        (RunnableLambda(refuse, name="mine"), "mine"),
        (RunnableLambda(refuse).with_config(run_name="mine"), "mine"),
        (retrying(RunnableLambda(refuse)), "refuse"),
        (RunnableLambda(refuse).with_timeout(PATIENCE), "refuse"),
    ],
)
def test_a_note_calls_a_step_what_its_author_would(step, name, mode):
    assert note_of(RunnableLambda(str) | step | str, mode) == f"step 2 ({name})"

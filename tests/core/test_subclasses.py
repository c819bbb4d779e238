"""Calls inside a subclass's own methods inherit the config that it was given."""

import inspect

import pytest

from lcel import Runnable, RunnableLambda
from tests.support import modes, output

who = RunnableLambda(lambda _, config: config["configurable"].get("user"))
ADA, BOB = ({"configurable": {"user": user}} for user in ("ada", "bob"))


class Plain(Runnable):
    def invoke(self, input, config=None, **kwargs):
        return who.invoke(input)


class Asking:
    def invoke(self, input, config=None, **kwargs):
        return who.invoke(input)


class Mixed(Asking, Runnable): ...


class Streaming(Plain):
    async def ainvoke(self, input, config=None, **kwargs):
        return await who.ainvoke(input)

    def stream(self, input, config=None, **kwargs):
        yield who.invoke(input)

    async def astream(self, input, config=None, **kwargs):
        yield await who.ainvoke(input)


class Transforming(Plain):
    def transform(self, input, config=None, **kwargs):
        for chunk in input:
            yield chunk, who.invoke(chunk)


@modes()
@pytest.mark.parametrize("kind", [Plain, Mixed, Streaming])
def test_a_call_inside_inherits_the_config(kind, mode):
    assert output(kind(), mode, "x", BOB) == "bob"


def test_its_own_config_wins_over_that_of_the_step_around_it():
    def for_bob(value):
        return Plain().invoke(value, config=BOB), who.invoke(value)

    assert RunnableLambda(for_bob).invoke("x", ADA) == ("bob", "ada")


def test_the_config_reaches_neither_the_source_of_its_input_nor_its_reader():
    stream = Transforming().transform(map(who.invoke, "xy"), BOB)
    assert (next(stream), who.invoke("x")) == ((None, "bob"), None)


def test_a_method_keeps_its_signature_and_stays_async():
    assert [*inspect.signature(Plain().invoke).parameters] == ["input", "config", "kwargs"]
    assert inspect.iscoroutinefunction(Streaming.ainvoke)

"""`with_fallbacks` and `RunnableWithFallbacks`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any

import pytest

from lcel import (
    Runnable,
    RunnableConfig,
    RunnableLambda,
    RunnableWithFallbacks,
    aadd,
    add,
)
from tests.support import ainc

every_call = pytest.mark.parametrize(
    "call",
    [
        lambda runnable, value: runnable.invoke(value),
        lambda runnable, value: add(runnable.stream(value)),
        lambda runnable, value: add(runnable.transform(iter([value]))),
        lambda runnable, value: asyncio.run(runnable.ainvoke(value)),
        lambda runnable, value: asyncio.run(aadd(runnable.astream(value))),
    ],
    ids=["invoke", "stream", "transform", "ainvoke", "astream"],
)
Call = Callable[[Runnable[Any, Any], Any], Any]


def servers(*outcomes: Any) -> tuple[list[Runnable[Any, Any]], list[Any]]:
    """One runnable per outcome, raised or returned, and a log of their calls."""
    log: list[Any] = []

    def serve(index: int, request: dict[str, Any]) -> Any:
        log.append((index, dict(request)))
        if isinstance(outcomes[index], Exception):
            raise outcomes[index]
        return outcomes[index]

    return [RunnableLambda(partial(serve, i)) for i in range(len(outcomes))], log


class Speaker(Runnable[str, str]):
    def __init__(self, voice: str, *, hoarse: bool = False, ending: str = "") -> None:
        self.voice = voice
        self.hoarse = hoarse
        self.ending = ending

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        if self.hoarse:
            raise OSError(self.voice)
        return f"{self.voice}: {input}{self.ending}"

    def with_ending(self, ending: str) -> Runnable[str, str]:
        return Speaker(self.voice, hoarse=self.hoarse, ending=ending)

    def describe(self) -> str:
        return f"a {self.voice} voice"


@every_call
def test_fallbacks_are_tried_in_order_until_one_succeeds(call: Call) -> None:
    (primary, *backups), log = servers(OSError(), KeyError(), "served", "unused")

    assert call(primary.with_fallbacks(backups), {"q": 1}) == "served"
    assert log == [(0, {"q": 1}), (1, {"q": 1}), (2, {"q": 1})]


def test_the_constructor_matches_the_method_and_a_success_needs_no_fallback() -> None:
    (primary, backup), log = servers(None, "unused")

    for guarded in (
        RunnableWithFallbacks(runnable=primary, fallbacks=[backup]),
        primary.with_fallbacks(fallbacks=[backup]),
    ):
        assert isinstance(guarded, RunnableWithFallbacks)
        assert guarded.runnable is primary
        assert list(guarded.fallbacks) == [backup]
        assert list(guarded.runnables) == [primary, backup]
        assert guarded.exceptions_to_handle == (Exception,)
        assert guarded.exception_key is None
        assert guarded.invoke({}) is None
    assert log == [(0, {}), (0, {})]


@every_call
def test_when_everything_fails_the_first_error_is_raised(call: Call) -> None:
    (primary, *backups), log = servers(OSError(), KeyError(), IndexError())

    with pytest.raises(OSError):
        call(primary.with_fallbacks(backups), {})

    assert len(log) == 3


@every_call
def test_an_exception_that_is_not_listed_escapes_at_once(call: Call) -> None:
    (primary, *backups), log = servers(KeyError(), OSError(), "unused")
    guarded = primary.with_fallbacks(backups, exceptions_to_handle=(LookupError,))

    with pytest.raises(OSError):
        call(guarded, {})

    assert len(log) == 2


@every_call
def test_exception_key_hands_each_fallback_the_previous_error(call: Call) -> None:
    first, second = OSError("first"), KeyError("second")
    (primary, *backups), log = servers(first, second, "served")

    for guarded in (
        RunnableWithFallbacks(runnable=primary, fallbacks=backups, exception_key="why"),
        primary.with_fallbacks(backups, exception_key="why"),
    ):
        log.clear()
        assert call(guarded, {"q": 1}) == "served"
        assert log == [
            (0, {"q": 1}),
            (1, {"q": 1, "why": first}),
            (2, {"q": 1, "why": second}),
        ]


def test_exception_key_needs_a_dict_input() -> None:
    guarded = RunnableLambda(str).with_fallbacks([RunnableLambda(repr)], exception_key="why")

    with pytest.raises(ValueError):
        guarded.invoke("not a dict")


def test_each_input_of_a_batch_falls_back_on_its_own() -> None:
    guarded = RunnableLambda(int).with_fallbacks([RunnableLambda(float)])

    assert guarded.batch(["1", "2.5"]) == [1, 2.5]
    assert asyncio.run(guarded.abatch(["2.5", "1"])) == [2.5, 1]
    with pytest.raises(ValueError):
        guarded.batch(["1", "many"])
    good, bad = guarded.batch(["2.5", "many"], return_exceptions=True)
    assert good == 2.5
    assert isinstance(bad, ValueError)


def test_call_keywords_reach_the_fallbacks() -> None:
    divide = RunnableLambda(lambda n, by: n / by)
    guarded = divide.with_fallbacks([RunnableLambda(lambda n, by: f"{n}/{by}")])

    assert guarded.invoke(1, by=0) == "1/0"


def test_a_stream_falls_back_only_before_its_first_chunk() -> None:
    def primary(sent_before_failing: str) -> Iterator[str]:
        yield from sent_before_failing
        raise ConnectionError

    def backup(_: str) -> Iterator[str]:
        yield from "ok"

    guarded = RunnableLambda(primary).with_fallbacks([RunnableLambda(backup)])

    assert list(guarded.stream("")) == ["o", "k"]
    stream = guarded.stream("a")
    assert next(stream) == "a"
    with pytest.raises(ConnectionError):
        next(stream)


def test_an_async_stream_falls_back_only_before_its_first_chunk() -> None:
    async def primary(sent_before_failing: str) -> AsyncIterator[str]:
        for letter in sent_before_failing:
            yield letter
        raise ConnectionError

    guarded = RunnableLambda(primary).with_fallbacks([RunnableLambda(lambda _: "ok")])

    async def main() -> None:
        assert [chunk async for chunk in guarded.astream("")] == ["ok"]
        stream = guarded.astream("a")
        assert await anext(stream) == "a"
        with pytest.raises(ConnectionError):
            await anext(stream)

    asyncio.run(main())


def test_retries_are_used_up_before_falling_back() -> None:
    (primary, backup), log = servers(OSError(), "served")
    retrying = primary.with_retry(stop_after_attempt=2, wait_exponential_jitter=False)

    assert retrying.with_fallbacks([backup]).invoke({}) == "served"
    assert [index for index, _ in log] == [0, 0, 1]


def test_other_attributes_are_read_from_the_primary() -> None:
    guarded = Speaker("low").with_fallbacks([Speaker("high")])

    assert guarded.voice == "low"
    assert guarded.describe() == "a low voice"
    assert not hasattr(guarded, "volume")


def test_a_method_returning_a_runnable_is_applied_to_every_fallback() -> None:
    guarded = Speaker("low", hoarse=True).with_fallbacks(
        [Speaker("high")], exceptions_to_handle=(OSError,)
    )

    excited = guarded.with_ending("!")

    assert isinstance(excited, RunnableWithFallbacks)
    assert [speaker.ending for speaker in excited.runnables] == ["!", "!"]
    assert excited.exceptions_to_handle == (OSError,)
    assert excited.invoke("hi") == "high: hi!"
    assert guarded.invoke("hi") == "high: hi"


def test_an_async_fallback_does_not_bar_a_sync_call_that_needs_none() -> None:
    assert RunnableLambda(abs).with_fallbacks([RunnableLambda(ainc)]).invoke(-1) == 1


def test_a_sync_call_of_an_async_step_is_refused_and_does_not_fall_back() -> None:
    with pytest.raises(TypeError, match="ainc is async"):
        RunnableLambda(ainc).with_fallbacks([RunnableLambda(abs)]).invoke(-1)

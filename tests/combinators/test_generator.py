"""Streaming: a sequence is a lazy chain of iterators, and chunks add up with `+`."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

import pytest

from lcel import (
    AddableDict,
    RunnableGenerator,
    RunnableLambda,
    RunnablePassthrough,
    aadd,
    add,
)
from tests.support import feed


def words(texts: Iterator[str]) -> Iterator[str]:
    for text in texts:
        yield from text.split()


def upper(chunks: Iterator[str]) -> Iterator[str]:
    for chunk in chunks:
        yield chunk.upper()


async def aupper(chunks: AsyncIterator[str]) -> AsyncIterator[str]:
    async for chunk in chunks:
        yield chunk.upper()


def test_nothing_runs_until_asked_and_each_chunk_crosses_the_whole_chain() -> None:
    produced: list[str] = []

    def source(texts: Iterator[str]) -> Iterator[str]:
        for word in words(texts):
            produced.append(word)
            yield word

    stream = (RunnableGenerator(source) | RunnablePassthrough() | upper).stream("a b c")

    assert produced == []
    assert (next(stream), produced) == ("A", ["a"])
    assert (next(stream), produced) == ("B", ["a", "b"])
    assert list(stream) == ["C"]


def test_astream_is_just_as_lazy() -> None:
    produced: list[str] = []

    async def source(texts: AsyncIterator[str]) -> AsyncIterator[str]:
        async for text in texts:
            for word in text.split():
                produced.append(word)
                yield word

    async def main() -> None:
        stream = (RunnableGenerator(source) | aupper).astream("a b c")
        assert produced == []
        assert (await anext(stream), produced) == ("A", ["a"])
        assert (await anext(stream), produced) == ("B", ["a", "b"])
        assert [chunk async for chunk in stream] == ["C"]

    asyncio.run(main())


def test_a_plain_function_waits_for_all_its_input_then_streaming_resumes() -> None:
    calls: list[str] = []

    def spread(text: str) -> str:
        calls.append(text)
        return " ".join(reversed(text))

    pipeline = RunnableGenerator(words) | spread | words | upper

    assert list(pipeline.stream("a b c")) == ["C", "B", "A"]
    assert calls == ["abc"]


def test_transform_takes_a_stream_of_input_chunks() -> None:
    shout = RunnablePassthrough() | RunnableGenerator(upper, aupper)
    measure = shout | len

    async def main() -> None:
        assert [c async for c in shout.atransform(feed("a", "bc"))] == ["A", "BC"]
        assert [c async for c in measure.atransform(feed("a", "bc"))] == [3]

    assert list(shout.transform(iter(["a", "bc"]))) == ["A", "BC"]
    assert list(measure.transform(iter(["a", "bc"]))) == [3]
    asyncio.run(main())


@pytest.mark.parametrize(
    ("chunks", "whole"),
    [
        (["a", "b"], "ab"),
        ([1, 2, 3], 6),
        ([[1], [2, 3]], [1, 2, 3]),
        ([AddableDict(a="x"), AddableDict(a="y", b=1)], {"a": "xy", "b": 1}),
        ([{"draft": 1}, {"final": 2}], {"final": 2}),
    ],
    ids=["str", "int", "list", "addable-dict", "unaddable-keeps-the-last"],
)
def test_buffered_chunks_are_joined_with_plus(chunks: list[Any], whole: Any) -> None:
    received = RunnableLambda(lambda value: value).transform(iter(chunks))

    assert list(received) == [whole]


def test_invoking_a_generator_adds_up_its_chunks() -> None:
    assert RunnableGenerator(words).invoke("a b c") == "abc"
    assert (RunnableGenerator(words) | upper).batch(["a b", "c"]) == ["AB", "C"]
    assert asyncio.run(RunnableGenerator(aupper).ainvoke("abc")) == "ABC"


def test_chunks_before_an_error_are_delivered() -> None:
    def break_off(texts: Iterator[str]) -> Iterator[str]:
        yield next(texts)
        raise ConnectionError

    stream = (RunnableGenerator(break_off) | upper).stream("a")

    assert next(stream) == "A"
    with pytest.raises(ConnectionError):
        next(stream)


def test_addable_dicts_add_key_by_key_without_changing_their_operands() -> None:
    left = AddableDict(text="a", parts=[1], only_left=1, later=None)
    right = AddableDict(text="b", parts=[2], later=3)

    total = left + right

    assert total == {"text": "ab", "parts": [1, 2], "only_left": 1, "later": 3}
    assert isinstance(total, AddableDict)
    assert isinstance(total, dict)
    assert left == {"text": "a", "parts": [1], "only_left": 1, "later": None}


def test_add_and_aadd_fold_a_stream() -> None:
    assert add(iter(["a", "b"])) == "ab"
    assert add([]) is None
    assert asyncio.run(aadd(feed([1], [2]))) == [1, 2]

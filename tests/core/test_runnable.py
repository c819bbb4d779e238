"""A subclass that writes only `invoke` gets the whole Runnable interface."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

import pytest

from lcel import Runnable, RunnableConfig, RunnableLambda, RunnableSerializable
from tests.support import Recorder, feed, modes, output


class Scale(Runnable[int, int]):
    """Has its own `__init__`, which does not call the base class's."""

    def __init__(self, factor: int) -> None:
        self.factor = factor
        self.threads: list[int] = []

    def invoke(self, input: int, config: RunnableConfig | None = None, **kwargs: Any) -> int:
        self.threads.append(threading.get_ident())
        return input * self.factor + kwargs.get("offset", 0)


class Spell(Runnable[str, str]):
    """Overrides `stream` and `ainvoke` as well."""

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return input

    async def ainvoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return f"async {input}"

    def stream(
        self, input: str, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[str]:
        yield from input


class Wrap(RunnableSerializable[str, str]):
    left: str
    right: str = "]"

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return self.left + input + self.right


def test_invoke_is_the_one_abstract_method() -> None:
    class Unfinished(Runnable[int, int]):
        pass

    with pytest.raises(TypeError):
        Unfinished()
    assert Scale(3).invoke(2) == 6


def test_every_sync_method_derives_from_invoke_and_forwards_keywords() -> None:
    scale = Scale(3)

    assert scale.batch([1, 2], offset=1) == [4, 7]
    assert dict(scale.batch_as_completed([1, 2], offset=1)) == {0: 4, 1: 7}
    assert list(scale.stream(2, offset=1)) == [7]
    assert list(scale.transform(iter([1, 2]), offset=1)) == [10]


def test_every_async_method_derives_from_invoke_and_forwards_keywords() -> None:
    scale = Scale(3)

    async def one_two() -> AsyncIterator[int]:
        yield 1
        yield 2

    async def main() -> None:
        assert await scale.ainvoke(2, offset=1) == 7
        assert await scale.abatch([1, 2], offset=1) == [4, 7]
        done = [pair async for pair in scale.abatch_as_completed([1, 2], offset=1)]
        assert sorted(done) == [(0, 4), (1, 7)]
        assert [c async for c in scale.astream(2, offset=1)] == [7]
        assert [c async for c in scale.atransform(one_two(), offset=1)] == [10]

    asyncio.run(main())


def test_default_ainvoke_keeps_invoke_off_the_event_loop_thread() -> None:
    scale = Scale(1)

    asyncio.run(scale.ainvoke(0))

    assert len(scale.threads) == 1
    assert scale.threads[0] != threading.get_ident()


def test_a_batch_of_one_runs_on_the_calling_thread() -> None:
    scale = Scale(2)

    assert scale.batch([4]) == [8]
    assert scale.threads == [threading.get_ident()]


def test_overridden_stream_and_ainvoke_are_used_inside_chains() -> None:
    pipeline = RunnableLambda(str.upper) | Spell()

    assert list(pipeline.stream("abc")) == ["A", "B", "C"]
    assert asyncio.run(pipeline.ainvoke("abc")) == "async ABC"
    assert asyncio.run(Spell().abatch(["a", "b"])) == ["async a", "async b"]


def test_a_subclass_composes_like_any_other_runnable() -> None:
    pipeline = (
        Scale(2).bind(offset=1)
        | Scale(10).with_retry().with_fallbacks([Scale(0)])
        | {"same": Scale(1), "negated": Scale(-1)}
    )

    assert pipeline.invoke(1) == {"same": 30, "negated": -30}


def test_a_serializable_subclass_is_built_by_keyword_from_its_annotations() -> None:
    wrap = Wrap(left="[")

    assert isinstance(wrap, Runnable)
    assert (wrap.left, wrap.right) == ("[", "]")
    assert (wrap | Wrap(left="<", right=">")).invoke("x") == "<[x]>"
    with pytest.raises((TypeError, ValueError)):
        Wrap(right=")")


class Reported(Runnable[str, str]):
    """Each mode goes through its helper, and calls `inner` with no config."""

    inner = RunnableLambda(str.upper)

    def invoke(self, input, config=None):
        return self._call_with_config(lambda text: self.inner.invoke(text), input, config)

    async def ainvoke(self, input, config=None):
        return await self._acall_with_config(lambda text: self.inner.ainvoke(text), input, config)

    def stream(self, input, config=None):
        def each(chunks):
            yield from map(self.inner.invoke, chunks)

        return self._transform_stream_with_config(iter([input]), each, config)

    def astream(self, input, config=None):
        async def each(chunks):
            async for chunk in chunks:
                yield await self.inner.ainvoke(chunk)

        return self._atransform_stream_with_config(feed(input), each, config)


@modes()
def test_a_subclass_reports_its_work_as_a_run_that_calls_inside_it_inherit(mode):
    recorder = Recorder()
    assert output(Reported(), mode, "a", {"callbacks": [recorder]}) == "A"
    run, *_ = recorder.under(None)
    assert (run.name, run.outputs) == ("Reported", "A")
    assert [child.name for child in recorder.under(run)] == ["upper"]

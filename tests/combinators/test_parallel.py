"""`RunnableParallel`: one input, several branches at once, a dict of results."""

import asyncio
import threading
import time
from collections.abc import Iterator

import pytest

from lcel import RunnableLambda, RunnableMap, RunnableParallel, aadd, add
from tests.support import PATIENCE


def backwards(text: str) -> str:
    return text[::-1]


def test_branches_are_given_as_keywords_or_as_a_mapping() -> None:
    expected = {"loud": "STRAW", "back": "warts"}

    for parallel in [
        RunnableParallel(loud=str.upper, back=RunnableLambda(backwards)),
        RunnableParallel({"loud": str.upper, "back": backwards}),
        RunnableMap({"loud": str.upper}, back=backwards),
    ]:
        assert parallel.invoke("straw") == expected
        assert parallel.batch(["straw"]) == [expected]
        assert asyncio.run(parallel.ainvoke("straw")) == expected
    assert RunnableParallel(outer={"size": len}).invoke("ab") == {"outer": {"size": 2}}


def test_sync_branches_run_at_the_same_time_and_keep_their_order() -> None:
    both = threading.Barrier(2, timeout=PATIENCE)

    def slow(text: str) -> str:
        both.wait()
        return text.upper()

    def quick(text: str) -> str:
        both.wait()
        return backwards(text)

    result = RunnableParallel(slow=slow, quick=quick).invoke("ab")

    assert list(result.items()) == [("slow", "AB"), ("quick", "ba")]


def test_async_branches_run_at_the_same_time() -> None:
    both = asyncio.Barrier(2)

    async def meet(n: int) -> int:
        await both.wait()
        return n

    job = RunnableParallel(a=meet, b=meet).ainvoke(1)

    assert asyncio.run(asyncio.wait_for(job, PATIENCE)) == {"a": 1, "b": 1}


def test_max_concurrency_limits_the_branch_threads() -> None:
    def work(_: None) -> int:
        time.sleep(0)  # Lets another thread in.
        return threading.get_ident()

    parallel = RunnableParallel(dict.fromkeys(map(str, range(500)), work))

    assert set(parallel.invoke(None, {"max_concurrency": 1}).values()) == {threading.get_ident()}


def test_one_failing_branch_fails_the_call() -> None:
    parallel = RunnableParallel(fine=str, broken=lambda n: 1 / n)

    with pytest.raises(ZeroDivisionError):
        parallel.invoke(0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(parallel.ainvoke(0))
    with pytest.raises(ZeroDivisionError):
        list(parallel.stream(0))


def test_streamed_chunks_hold_one_key_each_and_add_up_to_the_result() -> None:
    def letters(texts: Iterator[str]) -> Iterator[str]:
        for text in texts:
            yield from text

    chunks = list(RunnableParallel(text=letters, size=len).stream("abc"))

    assert all(len(chunk) == 1 for chunk in chunks)
    assert [chunk["text"] for chunk in chunks if "text" in chunk] == ["a", "b", "c"]
    assert add(chunks) == {"text": "abc", "size": 3}
    achunks = RunnableParallel(back=backwards, size=len).astream("abc")
    assert asyncio.run(aadd(achunks)) == {"back": "cba", "size": 3}


def test_a_quick_branch_streams_before_a_slow_one_finishes() -> None:
    release = threading.Event()
    parallel = RunnableParallel(slow=lambda _: release.wait(PATIENCE), quick=len)

    stream = parallel.stream("abc")

    assert next(stream) == {"quick": 3}
    release.set()
    assert list(stream) == [{"slow": True}]

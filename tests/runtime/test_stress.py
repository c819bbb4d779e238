"""Sharing, nesting, forking and exiting."""

import asyncio
import copy
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import or_

import pytest

from lcel import (
    RunnableBinding,
    RunnableBranch,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
)
from lcel.combinators.sequence import MAX_STREAMING
from lcel.core.compiled import MAX_DEPTH
from lcel.laws import steps
from tests.support import EVERY_MODE, PATIENCE, Recorder, call, inc, modes, output, run_python

SPELL = RunnableGenerator(steps.spell, steps.aspell)
WRAPPERS = {
    "retry": lambda step: step.with_retry(),
    "fallback": lambda step: step.with_fallbacks([SPELL]),
    "binding": lambda step: RunnableBinding(bound=step, config={"tags": ["t"]}),
    "parallel": lambda step: RunnableParallel(a=step),
    "branch": lambda step: RunnableBranch((bool, step), SPELL),
    "map": lambda step: step.map(),
    "pipe": lambda step: (step | RunnablePassthrough()).with_retry(),
    "longer pipe": lambda step: (step | str | str).with_retry(),
}


def test_64_threads_with_their_own_event_loops_share_one_pipeline():
    def sign(text, config):
        return f"{text}:{config['configurable']['id']}"

    pipe, together = (SPELL | {"a": sign, "b": SPELL}).with_retry().pick("a"), threading.Barrier(64)

    def use(id):
        together.wait(PATIENCE)
        return {output(pipe, mode, str(id), {"configurable": {"id": id}}) for mode in EVERY_MODE}

    with ThreadPoolExecutor(64) as threads:
        assert list(threads.map(use, range(64))) == [{f"{id}:{id}"} for id in range(64)]


@modes("invoke", "ainvoke")
def test_nested_fan_outs_never_wait_for_a_thread(mode):
    together = threading.Barrier(2**7)
    step = RunnableLambda(lambda _: together.wait(PATIENCE))
    for _ in range(7):
        step = RunnableParallel(a=step, b=step) | (lambda row: row["a"] + row["b"])
    assert output(step, mode, None) == sum(range(2**7))


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_the_deepest_pipeline_runs_and_a_deeper_one_is_refused_as_it_is_built(wrap):
    step = SPELL
    with pytest.raises(ValueError, match=f"the limit is {MAX_DEPTH}"):
        for _ in range(MAX_DEPTH + 1):
            step = wrap(step)
    for mode in EVERY_MODE:
        assert output(step, mode, "x", {"callbacks": [Recorder()]}) == output(step, mode, "x")
    assert pickle.loads(pickle.dumps(step)) == copy.copy(step) == step
    assert "spell" in repr(step)


@modes("stream", "astream")
def test_the_longest_stream_runs_and_a_longer_one_is_refused(mode):
    pipe = reduce(or_, [SPELL] * MAX_STREAMING)
    half = reduce(or_, [SPELL] * (MAX_STREAMING // 2))
    assert (
        call(pipe, mode, "ab") == call(half, mode, "ab", {"callbacks": [Recorder()]}) == ["a", "b"]
    )
    with pytest.raises(ValueError, match=f"is {MAX_STREAMING}"):
        call(pipe | SPELL, mode, "ab")
    with pytest.raises(ValueError, match="half that with a handler"):
        call(half | SPELL, mode, "ab", {"callbacks": [Recorder()]})


@modes()
def test_a_pipe_of_functions_may_have_any_length(mode):
    assert output(reduce(or_, [inc] * 2999, RunnableLambda(inc)), mode, 0) == 3000


def test_a_pipeline_works_on_one_event_loop_after_another():
    pipe = SPELL | {"a": SPELL, "b": len}
    assert [asyncio.run(pipe.ainvoke("x")) for _ in range(2)] == [{"a": "x", "b": 1}] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_threads_and_run_ids_of_its_own():
    program = """if True:
        import os, threading
        from lcel import RunnableLambda

        together, ids = threading.Barrier(2), []
        step = RunnableLambda(lambda _: together.wait(20)).with_listeners(on_end=ids.append)
        step.batch([1, 2])
        if child := os.fork():
            os.waitpid(child, 0)
        step.batch([1, 2])
        print(ids[-1].id, ids[-2].id)
    """
    assert len(set(run_python("-W", "ignore", "-c", program).split())) == 4


def test_the_interpreter_exits_with_streams_open():
    program = """if True:
        import asyncio, itertools
        from lcel import RunnableLambda, RunnableParallel

        def forever(_):
            yield from itertools.count()

        both = RunnableParallel(a=forever, b=forever)
        streams = [both.stream(0), RunnableLambda(abs).batch_as_completed(itertools.count())]
        print(all(map(next, streams)))

        async def main():
            streams.append(both.astream(0))
            print(bool(await anext(streams[-1])))

        asyncio.run(main())
    """
    assert run_python("-X", "dev", "-W", "error", "-c", program) == "True\nTrue\n"


@pytest.mark.parametrize(("core", "levels"), [(SPELL, 0), (SPELL | str, 1), (SPELL | str | inc, 1)])
def test_a_pipe_of_any_length_is_one_level_of_nesting(core, levels):
    deepest = reduce(lambda step, _: step.map(), range(MAX_DEPTH - levels), core)
    with pytest.raises(ValueError, match=f"the limit is {MAX_DEPTH}"):
        deepest.map()

"""Faults in config, context variables, callbacks and concurrency limits."""

import asyncio
import contextvars
import copy
import gc
import operator
import pickle
import threading
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from lcel import (
    BaseCallbackHandler,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    ensure_config,
    merge_configs,
)
from tests.support import (
    PATIENCE,
    Recorder,
    bounded,
    call,
    fail,
    inc,
    modes,
    output,
    retrying,
)


class Gauge:
    """A step that records how many of its calls were in progress at once."""

    def __init__(self):
        self.active = []
        self.peaks = []
        self.pair = threading.Barrier(2)
        self.step = RunnableLambda(self.sync, self.async_)

    def sync(self, value):
        self.active.append(value)
        self.peaks.append(len(self.active))
        self.pair.wait(PATIENCE)  # Meanwhile an excess call could start.
        self.active.pop()
        return value

    async def async_(self, value):
        self.active.append(value)
        self.peaks.append(len(self.active))
        await asyncio.sleep(0)
        self.active.pop()
        return value


REQUEST = contextvars.ContextVar("request", default="unset")


@modes()
@bounded
def test_a_step_cannot_change_the_callers_config(mode):
    """A step's writes to its config reach neither the caller nor the next call."""

    def scribble(x, config):
        clean = "note" not in config["metadata"] and "note" not in config["configurable"]
        config["metadata"]["note"] = config["configurable"]["note"] = x
        config["tags"].append("note")
        return clean

    step = RunnableLambda(scribble).with_config(metadata={"bound": 1})
    config = {"tags": ["t"], "metadata": {"m": 1}, "configurable": {"c": 1}}
    before = copy.deepcopy(config)
    for chain in (step, step, RunnableLambda(scribble)):
        assert output(chain, mode, 1, config) is True
    assert config == before


@modes()
@bounded
def test_context_and_config_follow_work_onto_threads_and_tasks(mode):
    """A call nested in a parallel branch sees the caller's context and config."""
    inner = RunnableLambda(lambda _, config: (REQUEST.get(), config["configurable"]["user"]))
    step = RunnableParallel(a=lambda x: inner.invoke(x), b=inner)
    REQUEST.set("r1")
    result = output(step, mode, 0, {"configurable": {"user": "ada"}})
    assert result == {"a": ("r1", "ada"), "b": ("r1", "ada")}


@bounded
def test_interleaved_streams_keep_their_own_config():
    """Two open streams leak config neither into each other nor into the consumer."""

    def users(_):
        for _ in range(2):
            yield ensure_config()["configurable"]["user"]

    step = RunnableGenerator(users)
    first, second = (step.stream(0, {"configurable": {"user": u}}) for u in "ab")
    for stream, user in [(first, "a"), (second, "b")] * 2:
        assert next(stream) == user
        assert ensure_config()["configurable"] == {}


@bounded
def test_explicit_recursion_limit_survives_a_merge():
    """A limit that happens to equal the default is still kept."""
    merged = merge_configs({"tags": ["t"]}, {"recursion_limit": 25})
    assert merged.get("recursion_limit") == 25


@modes("batch", "abatch", "batch_as_completed", "abatch_as_completed")
@bounded
def test_batches_respect_max_concurrency(mode):
    """No batch method runs more items at once than the limit allows."""
    gauge = Gauge()
    assert len(call(gauge.step | inc, mode, list(range(12)), {"max_concurrency": 2})) == 12
    assert max(gauge.peaks) <= 2


@modes("invoke", "ainvoke")
@bounded
def test_parallel_respects_max_concurrency(mode):
    """The limit applies to the branches of a parallel step, sync or async."""
    gauge = Gauge()
    step = RunnableParallel(dict.fromkeys("abcdefgh", gauge.step))
    assert len(call(step, mode, 0, {"max_concurrency": 2})) == 8
    assert max(gauge.peaks) <= 2


@bounded
def test_one_chain_shared_by_many_threads():
    """Thirty-two overlapping calls each see only their own input and config."""
    barrier = threading.Barrier(32, timeout=10)

    def meet(x):
        barrier.wait()
        return x

    chain = RunnableLambda(meet) | {
        "x": inc,
        "n": lambda _, config: config["metadata"]["n"],
    }
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(lambda n: chain.invoke(n, {"metadata": {"n": n}}), range(32)))
    assert results == [{"x": n + 1, "n": n} for n in range(32)]


@bounded
async def test_sync_methods_work_inside_a_running_event_loop():
    """Notebooks and async handlers can call the sync methods."""
    chain = RunnableLambda(inc) | {"a": inc, "b": inc}
    for mode in ("invoke", "batch", "stream"):
        assert output(chain, mode, 0) == {"a": 2, "b": 2}


@modes("invoke", "ainvoke", "stream")
@bounded
def test_failing_handler_breaks_the_run_only_if_it_asks_to(mode):
    """A handler's error is contained, unless the handler sets `raise_error`."""

    class Broken(BaseCallbackHandler):
        def on_chain_start(self, *args, **kwargs):
            raise OSError("log is full")

    class Strict(Broken):
        raise_error = True

    chain, recorder = RunnableLambda(inc) | inc, Recorder()
    assert output(chain, mode, 0, {"callbacks": [Broken(), recorder]}) == 2
    assert len(recorder.started) == 3
    with pytest.raises(OSError):
        output(chain, mode, 0, {"callbacks": [Strict()]})


@modes("invoke", "ainvoke")
@bounded
def test_handler_both_bound_and_inherited_fires_once(mode):
    """A handler that reaches a step by two routes hears each event once."""
    recorder = Recorder()
    chain = RunnableLambda(inc) | RunnableLambda(inc).with_config(callbacks=[recorder])
    call(chain, mode, 0, {"callbacks": [recorder]})
    assert len(recorder.started) == len(recorder.ended) == 3


@modes("invoke", "stream", "batch", "abatch")
@bounded
def test_every_started_run_ends_exactly_once(mode):
    """An error that the fallbacks do not handle still closes every open run."""
    recorder = Recorder()
    step = RunnableLambda(fail).with_fallbacks(
        [RunnableLambda(inc)], exceptions_to_handle=(OSError,)
    )
    with pytest.raises(KeyError):
        output(step, mode, 0, {"callbacks": [recorder], "max_concurrency": 1})
    assert recorder.started
    assert Counter(recorder.ended) == Counter(set(recorder.started))


@bounded
def test_listeners_survive_further_binding():
    """`with_config`, `bind` and `with_retry` keep listeners attached earlier."""
    heard = []
    step = RunnableLambda(inc).with_listeners(on_end=lambda run: heard.append(run))
    for variant in (step.with_config(tags=["t"]), step.bind(), retrying(step)):
        heard.clear()
        assert variant.invoke(1) == 2
        assert len(heard) == 1


@bounded
def test_a_dropped_chain_frees_the_objects_it_used():
    """No cache keeps the owner of a bound-method step alive."""

    class Service:
        def handle(self, x):
            return x

    service = Service()
    reference = weakref.ref(service)
    chain = RunnableLambda(service.handle) | RunnablePassthrough()
    assert chain.invoke(1) == 1
    assert list(chain.stream(1)) == [1]
    assert list(chain.config_specs) == []
    del service, chain
    gc.collect()
    assert reference() is None


@bounded
def test_a_used_chain_can_be_pickled_and_copied():
    """A chain holds no pool, lock or closure of its own."""
    negate = RunnableLambda(operator.neg)
    chain = negate.with_config(tags=["t"]) | {
        "a": retrying(negate).with_fallbacks([negate]),
        "b": RunnablePassthrough(),
    }
    assert chain.batch([1, 2]) == [{"a": 1, "b": -1}, {"a": 2, "b": -2}]
    for clone in (copy.deepcopy(chain), pickle.loads(pickle.dumps(chain))):
        assert clone.invoke(3) == {"a": 3, "b": -3}

"""Work that was given up, or whose thread was deleted, changes nothing."""

import asyncio
import contextvars
import threading

import pytest

from lcel import RunnableLambda
from lcel.extend import Layer, guarded, start_thread, unwrap
from lcel.graph import START, Command, InMemorySaver, RetryPolicy, ThreadConflictError, interrupt
from lcel.graph.storage.waiting import THREADS
from tests.graph.support import ONE, State, ThreeMethods, line, says
from tests.support import PATIENCE, call, modes, run

AT_ONCE = RetryPolicy(initial_interval=0, jitter=False)


def giving_up(step, when):
    """As `with_timeout`, but at an event. `ended` is set once the work that it left has ended."""
    ended, attempts = threading.Event(), []

    class GivingUp(Layer):
        def wrap(self, inner):
            def guard(work):
                attempts.append(job := start_thread(work))
                if len(attempts) > 1:
                    return unwrap(job.result())
                job.add_done_callback(lambda _: ended.set())
                assert when.wait(PATIENCE)
                raise TimeoutError

            return guarded(inner, guard, None)

    return GivingUp(bound=step), ended


def test_a_subgraph_that_was_given_up_does_not_write_over_its_retry(saver):
    stuck, release = threading.Event(), threading.Event()

    def work(state):
        if not stuck.is_set():
            stuck.set()
            assert release.wait(PATIENCE)
            return {"log": ["late"]}
        release.set()
        assert ended.wait(PATIENCE)
        return {"log": ["retried"]}

    step, ended = giving_up(line(work=work).compile(), stuck)
    graph = line(first=says("first")).add_node("a", step, retry_policy=AT_ONCE)
    assert graph.add_edge("first", "a").compile(saver).invoke({}, ONE)["log"] == [
        "first",
        "retried",
    ]


def test_an_attempt_that_was_given_up_uses_no_answer(saver):
    stuck, release, paid = threading.Event(), threading.Event(), []

    def pay(state):
        if not stuck.is_set():
            stuck.set()
            assert release.wait(PATIENCE)
        else:
            release.set()
            assert ended.wait(PATIENCE)
        paid.append(interrupt("Pay?"))

    line(a=lambda state: interrupt("Pay?")).compile(saver).invoke({}, ONE)
    step, ended = giving_up(RunnableLambda(pay), stuck)
    graph = line(idle=dict).add_node("a", step, retry_policy=AT_ONCE)
    assert graph.compile(saver).invoke(Command(resume="yes"), ONE) == {"log": []}
    assert paid == ["yes"]


class Slow(InMemorySaver):
    """Its writes to a namespace that begins with `prefix` wait to be released."""

    def __init__(self, prefix):
        super().__init__()
        self.prefix, self.log = prefix, []
        self.entered, self.release = threading.Event(), threading.Event()

    def append(self, thread_id, namespace, position, record):
        if namespace.startswith(self.prefix):
            self.log.append("begun")
            self.entered.set()
            assert self.release.wait(PATIENCE)
            self.log.append("written")
        return super().append(thread_id, namespace, position, record)


@pytest.mark.parametrize("prefix", ["", "team"])
def test_a_cancelled_run_ends_only_after_its_last_write(prefix):
    saver, inner = Slow(prefix), line(a=says("a")).compile()
    app = line(team=lambda state: inner.invoke(state)).compile(saver)

    async def main():
        task = asyncio.create_task(app.ainvoke({}, ONE))
        await asyncio.to_thread(saver.entered.wait, PATIENCE)
        task.add_done_callback(lambda _: saver.log.append("ended"))
        task.cancel()
        for _ in range(50):
            await asyncio.sleep(0)
        saver.release.set()
        await asyncio.wait([task])

    run(main())
    assert saver.log == ["begun", "written", "ended"]


def test_async_runs_share_a_few_threads_for_one_saver():
    saver = Slow("")
    app = line(a=says("a")).compile(saver)

    async def main():
        runs = asyncio.gather(*(app.ainvoke({}, {"thread_id": n + 1}) for n in range(100)))
        await asyncio.to_thread(saver.entered.wait, PATIENCE)
        waiting = len(saver.log)
        saver.release.set()
        return waiting, await runs

    waiting, outputs = run(main())
    assert waiting <= THREADS
    assert outputs == [{"log": ["a"]}] * 100


def test_an_error_waits_for_a_sibling_on_a_thread_so_that_it_runs_once(saver):
    begun, failed, charged = threading.Event(), threading.Event(), []

    def charge(state):
        begun.set()
        assert failed.wait(PATIENCE)
        charged.append(1)

    async def ship(state):
        if not failed.is_set():
            await asyncio.to_thread(begun.wait, PATIENCE)
            asyncio.get_running_loop().call_soon(failed.set)
            raise ConnectionError

    app = line(charge=charge).add_node(ship).add_edge(START, "ship").compile(saver)
    with pytest.raises(ConnectionError):
        run(app.ainvoke({}, ONE))
    run(app.ainvoke(None, ONE))
    assert charged == [1]


@modes("invoke", "ainvoke")
@pytest.mark.parametrize("has_a_successor", [False, True])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_late_reply_stays_out_of_a_deleted_thread(saver, mode, has_a_successor, is_nested):
    def reply(state: State):
        if state["log"] == ["old"]:
            saver.delete_thread("one")
            if has_a_successor:
                contextvars.Context().run(app.invoke, {"log": ["new"]}, ONE)
            return {"log": ["late"]}
        return {"log": [interrupt("?")]}

    app = line(a=line(b=reply).compile() if is_nested else reply).compile(saver)
    with pytest.raises(ThreadConflictError):
        call(app, mode, {"log": ["old"]}, ONE)
    kept = [record for namespace in ("", "a:1.0") for record in saver.records("one", namespace)]
    assert "late" not in "".join(kept)
    if has_a_successor:
        assert app.invoke(Command(resume="yes"), ONE) == {"log": ["new", "yes"]}
    else:
        assert kept == []


@pytest.mark.parametrize("turns", [0, 1, 2])
@pytest.mark.parametrize("earlier", [0, 1])
def test_a_write_that_a_deletion_overtakes_is_void(turns, earlier):
    class Overtaken(ThreeMethods):
        def append(self, thread_id, namespace, position, record):
            if "re old" in record:
                self.delete_thread(thread_id)
                for _ in range(turns):
                    contextvars.Context().run(app.invoke, {"log": ["new"]}, ONE)
            return super().append(thread_id, namespace, position, record)

    saver = Overtaken()
    app = line(a=lambda state: {"log": [f"re {state['log'][-1]}"]}).compile(saver)
    for _ in range(earlier):
        app.invoke({"log": ["earlier"]}, ONE)
    with pytest.raises(ThreadConflictError):
        app.invoke({"log": ["old"]}, ONE)
    assert bool(saver.rows) == bool(turns)
    for _ in range(3):
        app.invoke({"log": ["new"]}, ONE)
    assert app.get_state(ONE).values == {"log": ["new", "re new"] * (turns + 3)}
    assert len([*app.get_state_history(ONE)]) == 3 * (turns + 3)

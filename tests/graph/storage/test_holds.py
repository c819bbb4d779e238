"""One run at a time on a thread, and each way in which a hold ends."""

import asyncio
import contextvars
import gc
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from lcel.graph import Command, PostgresSaver, SqliteSaver, ThreadConflictError
from lcel.graph.storage.locks import Locks
from tests.graph.support import ONE, asks, line, says
from tests.support import PATIENCE, ROOT, call, modes, run


class Slow:
    """A node whose first run waits to be let go."""

    def __init__(self):
        self.runs, self.inside, self.go = 0, threading.Event(), threading.Event()

    def __call__(self, state):
        self.runs += 1
        if self.runs == 1:
            self.inside.set()
            assert self.go.wait(PATIENCE)
        return {"log": ["slow"]}

    @contextmanager
    def running(self, app):
        outcomes = []

        def first():
            outcomes.extend(app.batch([{"log": ["in"]}], ONE, return_exceptions=True))

        (thread := threading.Thread(target=first)).start()
        try:
            assert self.inside.wait(PATIENCE)
            yield outcomes
        finally:
            self.go.set()
            thread.join()


@modes("invoke", "ainvoke", "stream", "astream")
def test_going_on_during_a_live_run_runs_no_node_twice(saver, mode):
    app = line(slow=(slow := Slow())).compile(saver)
    with slow.running(app) as outcomes, pytest.raises(ThreadConflictError, match="did nothing"):
        call(app, mode, None, ONE)
    assert (slow.runs, outcomes) == (1, [{"log": ["in", "slow"]}])


def test_a_held_thread_can_be_read_but_not_changed_and_others_are_free(built_in):
    app = line(slow=(slow := Slow())).compile(built_in)
    with slow.running(app) as outcomes:
        for change in (
            lambda: app.invoke({"log": ["again"]}, ONE),
            lambda: app.update_state(ONE, {"log": ["edit"]}),
            lambda: built_in.prune(["one"]),
        ):
            with pytest.raises(ThreadConflictError):
                change()
        assert app.get_state(ONE).next == ("slow",)
        assert app.invoke({}, {"configurable": {"thread_id": "two"}}) == {"log": ["slow"]}
    assert outcomes == [{"log": ["in", "slow"]}]


def test_a_hold_ends_with_its_threads_deletion(saver):
    app = line(slow=(slow := Slow())).compile(saver)
    with slow.running(app) as outcomes:
        saver.delete_thread("one")
        assert app.invoke({"log": ["new"]}, ONE) == {"log": ["new", "slow"]}
    assert isinstance(outcomes[0], ThreadConflictError)
    assert app.get_state(ONE).values == {"log": ["new", "slow"]}


@modes("invoke", "ainvoke")
def test_a_hold_ends_with_a_timeout_though_the_node_is_stuck(saver, mode, threads_end):
    app = line(slow=(slow := Slow())).compile(saver)
    app.invoke({}, ONE, interrupt_before=["slow"])
    while not slow.inside.is_set():
        with pytest.raises(TimeoutError):
            call(app.with_timeout(0.2), mode, None, ONE)
    assert app.invoke(None, ONE) == {"log": ["slow"]}
    slow.go.set()
    threads_end()
    assert app.get_state(ONE).values == {"log": ["slow"]}


@pytest.mark.parametrize("how", ["closed", "dropped", "dropped with its loop"])
def test_a_hold_ends_with_a_stream(saver, how):
    app = line(a=says("a"), b=says("b")).compile(saver)

    async def begin():
        await anext(app.astream({}, ONE))

    if how == "dropped with its loop":
        run(begin())
    else:
        next(stream := app.stream({}, ONE))
        if how == "closed":
            stream.close()
        del stream
    gc.collect()
    assert app.invoke(None, ONE) == {"log": ["a", "b"]}


def test_a_question_can_be_answered_by_the_reader_of_its_stream(saver):
    app = line(a=asks("?")).compile(saver)
    for chunk in app.stream({}, ONE):
        assert "__interrupt__" in chunk
        assert contextvars.Context().run(app.invoke, Command(resume="a"), ONE) == {"log": ["a"]}


@pytest.mark.parametrize("given", [None, {"log": ["late"]}])
def test_a_call_that_a_whole_run_overtakes_is_refused(saver, monkeypatch, given):
    ran, acquire = [], Locks.acquire
    app = line(a=lambda state: ran.append(1)).compile(saver)
    app.invoke({}, ONE, interrupt_before=["a"])

    def overtaken(locks, name):
        monkeypatch.undo()
        contextvars.Context().run(app.invoke, None, ONE)
        return acquire(locks, name)

    monkeypatch.setattr(Locks, "acquire", overtaken)
    with pytest.raises(ThreadConflictError):
        app.invoke(given, ONE)
    assert ran == [1]


def test_of_many_async_runs_on_one_thread_each_is_whole_or_refused(built_in):
    async def node(state):
        await asyncio.sleep(0)
        return {"log": ["out"]}

    async def race():
        calls = [app.ainvoke({"log": ["in"]}, ONE) for _ in range(20)]
        return await asyncio.gather(*calls, return_exceptions=True)

    app = line(a=node).compile(built_in)
    done = [each for each in run(race()) if not isinstance(each, ThreadConflictError)]
    assert done and app.get_state(ONE).values == {"log": ["in", "out"] * len(done)}


HOLDER = """
import sys, lcel.graph
from tests.graph.support import ONE, line
with getattr(lcel.graph, sys.argv[1]).from_conn_string(sys.argv[2]) as saver:
    line(slow=lambda state: input("inside\\n")).compile(saver).invoke({"log": ["in"]}, ONE)
"""


@pytest.mark.parametrize("where", ["sqlite", "postgres_url", "pgbouncer_url"])
def test_a_hold_keeps_out_other_processes_and_ends_with_its_own(where, request, tmp_path):
    kind = SqliteSaver if where == "sqlite" else PostgresSaver
    address = tmp_path / "a.db" if where == "sqlite" else request.getfixturevalue(where)
    command = [sys.executable, "-c", HOLDER, kind.__name__, address]
    with kind.from_conn_string(address) as saver:
        app = line(slow=says("slow")).compile(saver)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as holder:
            try:
                assert holder.stdout.readline() == "inside\n"
                with pytest.raises(ThreadConflictError):
                    app.invoke(None, ONE)
            finally:
                holder.kill()
        assert app.invoke(None, ONE) == {"log": ["in", "slow"]}

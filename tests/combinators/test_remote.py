"""`config["executor"]`, on real threads, processes and a Dask cluster."""

import errno
import multiprocessing
import os
import threading
import warnings
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from itertools import count

import pytest
from distributed import Client, LocalCluster

from lcel import RunnableLambda, RunnableParallel, RunnableRetry
from lcel.laws.executors import reword
from lcel.laws.steps import Bulk
from lcel.observe.progress import ProgressBar
from tests.support import Recorder, call, modes, retrying

BATCHES = modes("batch", "abatch")
_calls = count()


class Picky(Exception):
    def __init__(self, *, code):
        super().__init__(f"code {code}")
        self.code = code


class Unreadable(OSError):
    __slots__ = ("tries",)

    def __init__(self, path):
        super().__init__(errno.EIO, "It cannot be read", path)
        self.tries = 3


def read(path):
    raise Unreadable(path)


def fail_twice(x):
    raise ExceptionGroup("Both failed", [Picky(code=x), KeyError(x)])


def where(x):
    return os.getpid(), threading.current_thread().name


def invert(x):
    return 1 / x


def fussy(x):
    if x == 0:
        raise Picky(code=7)
    return threading.Lock() if x == 1 else x


def every_other(x):
    if next(_calls) % 2 == 0:
        raise KeyError(x)
    return x


def describe(x, config, suffix):
    return x, config["tags"], config["configurable"], suffix


def die_once(job):
    """The worker holds no result yet. Dask's executor fails one that is lost as it is fetched."""
    x, marker = job
    with suppress(FileExistsError):
        marker.touch(exist_ok=False)
        os.kill(os.getpid(), 9)
    return invert(x)


@pytest.fixture(scope="module")
def dask():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with cluster, Client(cluster) as client:
        yield client.get_executor()


@pytest.fixture(scope="module", params=["spawn", "fork"])
def processes(request):
    if request.param not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {request.param}")
    with ProcessPoolExecutor(2, multiprocessing.get_context(request.param)) as pool:
        with warnings.catch_warnings(action="ignore"):  # Of forking while there are threads.
            pool.submit(int).result()
        yield pool


@pytest.fixture(params=["processes", "dask"])
def config(request, processes):
    return {
        "executor": processes if request.param == "processes" else request.getfixturevalue("dask")
    }


@BATCHES
def test_batches_maps_and_parallels_run_elsewhere(config, mode):
    step, invoke = RunnableLambda(where), mode.replace("batch", "invoke")
    places = [
        *call(step, mode, [1, 2], config),
        *call(step.with_config(config), mode, [1, 2]),
        *call(step.map(), invoke, [1, 2], config),
        *call(RunnableParallel(a=step, b=step), invoke, 1, config).values(),
        *dict(call(step, f"{mode}_as_completed", [1, 2], config)).values(),
    ]
    assert len(places) == 10
    assert os.getpid() not in dict(places)
    assert call(step.map(), mode.replace("batch", "stream"), [1], config)[0][0][0] == os.getpid()


@BATCHES
def test_results_errors_and_config_are_as_they_are_here(config, mode):
    step = RunnableLambda(invert)
    *outputs, error = call(step, mode, range(100, -1, -1), config, return_exceptions=True)
    assert outputs == step.batch(range(100, 0, -1))
    assert (type(error), "in invert" in str(error.__context__)) == (ZeroDivisionError, True)
    with pytest.raises(ZeroDivisionError):
        call(step, mode, range(100), config)
    assert call(step.with_fallbacks([RunnableLambda(str)]), mode, [1, 0], config) == [1, "0"]
    assert call(retrying(RunnableLambda(every_other)), mode, [1, 2], config) == [1, 2]
    assert call(Bulk(), mode, ["a", "b"], config) == ["a?", "b?"]
    given = {**config, "tags": ["t"], "configurable": {"k": 1}}
    assert call(RunnableLambda(describe), mode, [1], given, suffix=2) == [(1, ["t"], {"k": 1}, 2)]


@BATCHES
def test_what_cannot_travel_spoils_only_its_own_input(config, mode):
    inputs = [0, 1, threading.Lock(), *range(3, 200)]
    picky, output, given, *rest = call(
        RunnableLambda(fussy), mode, inputs, config, return_exceptions=True
    )
    assert (type(picky), picky.code, str(picky)) == (Picky, 7, "code 7")
    assert all("lock cannot be pickled" in str(each) for each in (output, given))
    assert rest == inputs[3:]


def test_an_error_keeps_its_slots_and_what_its_builtin_class_holds(config):
    [error] = RunnableLambda(read).batch(["a.txt"], config, return_exceptions=True)
    assert (error.errno, error.filename, error.tries) == (errno.EIO, "a.txt", 3)
    assert str(error) == str(Unreadable("a.txt"))


def test_a_group_travels_though_one_of_its_errors_would_not(config):
    [group] = RunnableLambda(fail_twice).batch([7], config, return_exceptions=True)
    picky, plain = group.exceptions
    assert (group.message, picky.code, plain.args) == ("Both failed", 7, (7,))


@BATCHES
def test_an_error_inside_an_output_travels_too(config, mode):
    step = RunnableParallel(result=RunnableLambda(fussy).as_result(Picky))
    failed, fine = (row["result"] for row in call(step, mode, [0, 2], config))
    assert (failed.failure().code, fine.unwrap()) == (7, 2)


@BATCHES
def test_a_step_keeps_its_own_executor_in_any_batch(config, mode):
    step, invoke = RunnableLambda(where).with_config(config), mode.replace("batch", "invoke")
    places = [
        *call(RunnableLambda(lambda x: x) | step, mode, [1, 2]),
        *call(step.with_fallbacks([RunnableLambda(where)]), mode, [1, 2]),
        *call(step.map(), invoke, [1, 2]),
    ]
    assert len(places) == 6
    assert os.getpid() not in dict(places)


@BATCHES
def test_handlers_stay_here_and_hear_each_input(config, mode):
    with ProgressBar(50) as bar:
        handlers = [recorder := Recorder(), bar]
        call(
            RunnableLambda(invert),
            mode,
            range(50),
            config | {"callbacks": handlers},
            return_exceptions=True,
        )
    assert sorted(run.inputs for run in recorder.under(None)) == list(range(50))
    assert (bar.done, bar.failed) == (49, 1)


@BATCHES
def test_a_step_that_cannot_be_pickled_is_named(processes, mode):
    step = RunnableLambda(invert) | RunnableLambda(lambda x: x, name="culprit")
    with pytest.raises(TypeError, match=r"(?s)name='culprit'\) cannot be pickled.*with def"):
        call(step, mode, [1], {"executor": processes})


def test_lambdas_work_on_dask(dask):
    assert RunnableLambda(lambda x: -x).batch([1, 2], {"executor": dask}) == [-1, -2]


def test_every_input_is_settled_when_a_worker_is_killed(dask, tmp_path):
    jobs = [(x, tmp_path / "died") for x in range(60)]
    error, *outputs = RunnableLambda(die_once).batch(
        jobs, {"executor": dask}, return_exceptions=True
    )
    assert (tmp_path / "died").exists()
    assert (type(error), outputs) == (ZeroDivisionError, [1 / x for x in range(1, 60)])


def test_small_inputs_travel_in_groups():
    class Counting(ThreadPoolExecutor):
        jobs = 0

        def submit(self, job):
            self.jobs += 1
            return super().submit(job)

    with Counting(2, "mine") as pool:
        places = RunnableLambda(where).batch(range(5000), {"executor": pool})
    assert all(thread.startswith("mine") for _, thread in places)
    assert pool.jobs == 32


class Holding(Executor):
    """Keeps jobs waiting, and runs only the last of `total`."""

    def __init__(self, total):
        self.futures, self.total, self.lock = [], total, threading.Lock()

    def submit(self, job):
        with self.lock:
            self.futures.append(future := Future())
            if len(self.futures) == self.total:
                with ThreadPoolExecutor() as thread:  # A job may start an event loop.
                    future.set_result(thread.submit(job).result())
        return future


@BATCHES
def test_an_error_withdraws_the_groups_that_are_queued(mode):
    with pytest.raises(ZeroDivisionError):
        call(RunnableLambda(invert), mode, [0] * 3, {"executor": (pool := Holding(3))})
    assert [future.cancelled() for future in pool.futures] == [True, True, False]


@BATCHES
def test_an_executors_own_error_is_that_of_every_input(mode):
    with ThreadPoolExecutor() as ended:
        config = {"executor": ended}
    errors = call(RunnableLambda(abs), mode, range(100), config, return_exceptions=True)
    assert [*map(type, errors)] == [RuntimeError] * 100


@BATCHES
def test_a_group_is_one_call_of_a_steps_own_batch(mode):
    class Sizes(Bulk):
        def batch(self, inputs, *args, **kwargs):
            return [("batch", len(inputs))] * len(inputs)

        async def abatch(self, inputs, *args, **kwargs):
            return [("abatch", len(inputs))] * len(inputs)

    step = Sizes().bind()
    with ThreadPoolExecutor(2) as pool:
        for total, size in [(64, 2), (65, 3), (40_000, 1024)]:
            assert call(step, mode, range(total), {"executor": pool})[0] == (mode, size)


@modes("invoke", "ainvoke")
def test_a_branch_that_is_sent_keeps_its_tag_and_its_name(mode):
    step = RunnableParallel(a=RunnableLambda(abs).with_config(run_name="mine"))
    with ThreadPoolExecutor() as pool:
        config = {"executor": pool, "callbacks": [recorder := Recorder()]}
        assert call(step, mode, -1, config) == {"a": 1}
    assert recorder.children == [("mine", ["map:key:a"])]


@BATCHES
def test_a_step_with_its_own_executor_settles_every_input(mode):
    with ThreadPoolExecutor(1) as pool:
        step = RunnableLambda(abs) | RunnableLambda(invert).with_config(executor=pool)
        one_by_one = {"max_concurrency": 1}  # So the failure is known before the rest are sent.
        error, *outputs = call(step, mode, range(9), one_by_one, return_exceptions=True)
    assert (type(error), outputs) == (ZeroDivisionError, [1 / x for x in range(1, 9)])


def test_an_error_that_unpickles_with_another_text_is_rebuilt(processes):
    errors = RunnableLambda(reword).batch([1], {"executor": processes}, return_exceptions=True)
    assert str(errors[0]) == "(1)"


@modes("invoke", "ainvoke")
def test_an_error_in_a_map_withdraws_its_queued_groups_too(mode):
    with pytest.raises(ZeroDivisionError):
        call(RunnableLambda(invert).map(), mode, [0] * 3, {"executor": (pool := Holding(3))})
    assert [future.cancelled() for future in pool.futures] == [True, True, False]


def test_a_retrys_own_executor_holds_inside_a_pipe():
    async def awhere(x):
        return where(x)

    with ThreadPoolExecutor(2, "mine") as pool:
        retry = RunnableRetry(bound=RunnableLambda(where, awhere), config={"executor": pool})
        for step in (retry, RunnableLambda(abs) | retry):
            for mode in ("batch", "abatch"):
                assert {name[:4] for _, name in call(step, mode, [1, 2])} == {"mine"}


@pytest.mark.parametrize("mode", ["batch", "abatch"])
def test_an_error_stops_the_local_inputs_of_a_batch_that_is_partly_sent(mode):
    ran = []
    step = RunnableLambda(lambda n: ran.append(n) or 1 / n)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ZeroDivisionError):
        call(step, mode, [1, 0, 2, 3], [{"executor": pool, "max_concurrency": 1}, {}, {}, {}])
    assert ran == [1, 0]


@pytest.mark.parametrize("mode", ["batch", "abatch"])
def test_a_pool_of_threads_gets_the_callers_context_but_not_its_executor(mode):
    user = ContextVar("user")
    user.set("ada")
    step = RunnableLambda(lambda _, config: (user.get(), "executor" in config))
    with ThreadPoolExecutor(1) as pool:
        assert call(step, mode, [1, 2], {"executor": pool}) == [("ada", False)] * 2

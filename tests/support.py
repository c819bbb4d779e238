"""What the tests share: calling a step in any mode, and steps that record what happens to them."""

import asyncio
import functools
import inspect
import operator
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from lcel import BaseCallbackHandler, RunnableGenerator, RunnableLambda

ROOT = Path(__file__).parent.parent
PATIENCE = 60  # Seconds; only a failing test ever waits this long.
EVERY_MODE = ("invoke", "ainvoke", "batch", "abatch", "stream", "astream")
IS_THOROUGH = bool(os.environ.get("LCEL_THOROUGH"))

needs_an_index = pytest.mark.skipif(
    not IS_THOROUGH, reason="needs a package index to download from; set LCEL_THOROUGH=1"
)


def tries(count):
    """How many cases a random search takes: all in a thorough run, and otherwise a quarter."""
    return count if IS_THOROUGH else count // 4


def modes(*names):
    """Run a test once for each named method, or for each of `EVERY_MODE`."""
    return pytest.mark.parametrize("mode", names or EVERY_MODE)


def run(awaitable):
    return asyncio.run(asyncio.wait_for(awaitable, PATIENCE))


def call(runnable, mode, *args, **kwargs):
    """Call the named method to completion; an iterator comes back as a list."""
    result = getattr(runnable, mode)(*args, **kwargs)

    async def finish():
        return await result if inspect.isawaitable(result) else [c async for c in result]

    if mode.startswith("a"):
        return run(finish())
    return result if mode in {"invoke", "batch"} else list(result)


def output(runnable, mode, value, config=None, **kwargs):
    """The whole output for one input, whichever method produces it."""
    if "batch" in mode:
        return call(runnable, mode, [value, value], config, **kwargs)[1]
    result = call(runnable, mode, value, config, **kwargs)
    return functools.reduce(operator.add, result) if "stream" in mode else result


def bounded(test):
    """Run a sync or async test on a daemon thread, so that a hang is a failure."""

    @functools.wraps(test)
    def wrapper(**kwargs):
        errors = []

        def work():
            try:
                if inspect.iscoroutine(result := test(**kwargs)):
                    asyncio.run(result)
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        thread.join(3 * PATIENCE)
        assert not thread.is_alive(), "the test hung"
        if errors:
            raise errors[0]

    return wrapper


def run_python(*arguments, cwd=ROOT):
    """What a fresh interpreter prints. It must exit cleanly."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def activated():
    """The variables of a shell in which the tests' own environment is active.

    Without them, `lcel check` would take any `venv` that lies above the temporary folder.
    """
    inherited = {name: value for name, value in os.environ.items() if name != "PRE_COMMIT"}
    return inherited | {"VIRTUAL_ENV": sys.prefix}


async def feed(*chunks):
    for chunk in chunks:
        yield chunk


def inc(x):
    return x + 1


async def ainc(x):
    return x + 1


def fail(x):
    raise KeyError(x)


def retrying(runnable, **kwargs):
    return runnable.with_retry(wait_exponential_jitter=False, **kwargs)


def source(make_chunks):
    """A sync and async step that streams whatever `make_chunks()` yields."""

    def sync(_):
        yield from make_chunks()

    async def async_(_):
        for chunk in make_chunks():
            yield chunk

    return RunnableGenerator(sync, async_)


class Stuck:
    """An async step that never finishes; on the input "fail" it raises instead."""

    def __init__(self):
        self.calls = 0
        self.started = asyncio.Event()
        self.stopped = asyncio.Event()
        self.step = RunnableLambda(self.run)

    async def run(self, value):
        if value == "fail":
            await self.started.wait()
            raise KeyError(value)
        self.calls += 1
        self.started.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.stopped.set()


class Recorder(BaseCallbackHandler):
    """Keeps each chain run, in starting order, and a log of what happened when."""

    def __init__(self):
        self.runs = {}
        self.started = []
        self.ended = []
        self.log = []

    def on_chain_start(self, serialized, inputs, *, run_id, **kwargs):
        self.runs[run_id] = SimpleNamespace(id=run_id, inputs=inputs, **kwargs)
        self.started.append(run_id)
        self.log.append(f"start {kwargs['name']}")

    def on_chain_end(self, outputs, *, run_id, **kwargs):
        self.runs[run_id].outputs = outputs
        self.runs[run_id].final_inputs = kwargs.get("inputs")
        self.ended.append(run_id)
        self.log.append(f"end {self.runs[run_id].name}")

    def on_chain_error(self, error, *, run_id, **kwargs):
        self.runs[run_id].error = error
        self.ended.append(run_id)
        self.log.append(f"error {self.runs[run_id].name}")

    def under(self, parent):
        parent_id = parent.id if parent else None
        return [run for run in self.runs.values() if run.parent_run_id == parent_id]

    @property
    def root(self):
        (root,) = self.under(None)
        return root

    @property
    def children(self):
        return [(run.name, sorted(run.tags)) for run in self.under(self.root)]

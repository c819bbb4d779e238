import gc
import os
from concurrent.futures import wait

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcel.concurrency.pool import pool
from lcel.llm import ChatOpenAI
from tests.llm.server import serving
from tests.support import PATIENCE, tries

settings.register_profile(
    "seeded", max_examples=tries(100), derandomize=True, database=None, deadline=None
)
settings.load_profile("seeded")

KEY = "sk-very-secret-123"

# Tests start hundreds of interpreters, each of which would compile anew all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

CHECKERS = ("tests/check/", "tests/mypy/")
"""In each of these folders, the tests share a cache of mypy's."""


def pytest_collection_modifyitems(items):
    """The slow folders go first, so that no worker is left alone with a slow file at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith((*CHECKERS, "tests/laws/")))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """`--dist loadfile`, but a folder that shares a cache stays on one worker, to fill it once."""
    from xdist.scheduler import LoadFileScheduling

    class ByCache(LoadFileScheduling):
        def _split_scope(self, nodeid):
            folder = next(filter(nodeid.startswith, CHECKERS), None)
            return folder or super()._split_scope(nodeid)

    if config.option.dist != "loadfile":
        return None
    config.option.loadscopereorder = False  # It would begin with the files that have most tests.
    return ByCache(config, log)


@pytest.fixture(scope="session")
def hypothesis_has_run():
    """At its first use it asks who refers to its `Random`, and warns if that holder is frozen."""
    given(st.none())(lambda nothing: None)()


@pytest.fixture(autouse=True, scope="module")
def frozen_heap(hypothesis_has_run):
    """Each full collection would walk all that earlier tests have left, for a tenth of a second."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def model(server):
    return ChatOpenAI(model="tiny", base_url=server.url, api_key=KEY, max_retries=0)


@pytest.fixture
def threads_end(monkeypatch):
    """A function that waits for all that this test has left running on lcel's threads."""
    jobs, submit = [], pool.submit

    def recording(*args):
        jobs.append(job := submit(*args))
        return job

    def wait_for_them():
        while running := [job for job in jobs if job.running()]:
            assert not wait(running, PATIENCE).not_done

    monkeypatch.setattr(pool, "submit", recording)
    return wait_for_them

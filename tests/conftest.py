from concurrent.futures import wait

import pytest
from hypothesis import settings

from lcel.concurrency.pool import pool
from lcel.llm import ChatOpenAI
from tests.llm.server import serving
from tests.support import PATIENCE

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

KEY = "sk-very-secret-123"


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

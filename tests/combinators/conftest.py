import pytest


@pytest.fixture
def waits(monkeypatch):
    """The seconds that steps have asked to wait, which they do not."""
    seconds = []

    async def sleep(delay):
        seconds.append(delay)

    monkeypatch.setattr("lcel.concurrency.cancel.sleep", seconds.append)
    monkeypatch.setattr("asyncio.sleep", sleep)
    return seconds

import pytest

from lcel.graph import InMemorySaver, SqliteSaver


@pytest.fixture
def sqlite(tmp_path):
    with SqliteSaver.from_conn_string(tmp_path / "threads.db") as opened:
        yield opened


@pytest.fixture(params=["memory", "sqlite"])
def saver(request):
    return InMemorySaver() if request.param == "memory" else request.getfixturevalue("sqlite")

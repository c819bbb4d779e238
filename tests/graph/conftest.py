import pytest

from lcel.graph import InMemorySaver, SqliteSaver
from tests.graph.support import ThreeMethods


@pytest.fixture
def sqlite(tmp_path):
    with SqliteSaver.from_conn_string(tmp_path / "threads.db") as opened:
        yield opened


@pytest.fixture(params=["memory", "sqlite", "three methods"])
def saver(request):
    if request.param == "sqlite":
        return request.getfixturevalue("sqlite")
    return InMemorySaver() if request.param == "memory" else ThreeMethods()

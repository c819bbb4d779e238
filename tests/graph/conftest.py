import os
from uuid import uuid4

import psycopg
import pytest

from lcel.graph import InMemorySaver, PostgresSaver, SqliteSaver
from tests.graph.support import ThreeMethods


@pytest.fixture
def sqlite(tmp_path):
    with SqliteSaver.from_conn_string(tmp_path / "threads.db") as opened:
        yield opened


@pytest.fixture
def postgres_url():
    """The address of an empty schema."""
    url = os.environ.get("LCEL_POSTGRES_URL") or pytest.skip("LCEL_POSTGRES_URL names no server")
    schema = f"test_{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        options = f"-c search_path={schema}"
        yield psycopg.conninfo.make_conninfo(url, options=options, application_name=schema)
        admin.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture
def pgbouncer_url():
    """The address of an empty database, since PgBouncer passes on no search_path."""
    url = os.environ.get("LCEL_PGBOUNCER_URL") or pytest.skip("LCEL_PGBOUNCER_URL names no server")
    name = f"test_{uuid4().hex}"
    with psycopg.connect(os.environ["LCEL_POSTGRES_URL"], autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield psycopg.conninfo.make_conninfo(url, dbname=name)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres(postgres_url):
    with PostgresSaver.from_conn_string(postgres_url) as opened:
        yield opened


@pytest.fixture
def in_memory():
    return InMemorySaver()


@pytest.fixture(params=["in_memory", "sqlite", "postgres"])
def built_in(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["in_memory", "sqlite", "postgres", "three methods"])
def saver(request):
    if request.param == "three methods":
        return ThreeMethods()
    return request.getfixturevalue(request.param)

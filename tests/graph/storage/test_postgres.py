"""What is Postgres's own. The `saver` and `store` fixtures run all other tests on it too."""

import asyncio
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from lcel.graph import Command, PostgresSaver, PostgresStore, StorageError, ThreadConflictError
from lcel.graph.storage import postgres_server
from lcel.laws import check_saver
from tests.graph.storage.test_holds import Slow
from tests.graph.support import ONE, asks, line, says
from tests.support import PATIENCE, run


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def drop_connections(url):
    """Only those of this test."""
    name = conninfo_to_dict(url)["application_name"]
    execute(
        os.environ["LCEL_POSTGRES_URL"],
        f"""SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity
        WHERE application_name = '{name}'""",
    )


@pytest.mark.parametrize("where", ["postgres_url", "pgbouncer_url"])
def test_the_saver_keeps_the_laws(where, request):
    with PostgresSaver.from_conn_string(request.getfixturevalue(where)) as saver:
        check_saver(saver, examples=8)


def test_the_store_works_behind_pgbouncer(pgbouncer_url):
    with PostgresStore.from_conn_string(pgbouncer_url) as store, ThreadPoolExecutor(4) as pool:
        [*pool.map(lambda n: store.put(("notes",), str(n), {"n": n}), range(40))]
        assert len(store.search(("notes",), filter={"n": {"$lt": 30}}, limit=50)) == 30


def test_workers_that_start_at_once_make_the_tables_once(postgres_url):
    start = threading.Barrier(6)

    def work(n):
        start.wait(PATIENCE)
        with PostgresSaver.from_conn_string(postgres_url) as saver:
            return saver.append(str(n), "", 0, "{}")

    with ThreadPoolExecutor(6) as pool:
        assert [*pool.map(work, range(6))] == [True] * 6


def test_a_newer_format_is_refused(postgres, postgres_url):
    execute(postgres_url, "UPDATE lcel_format SET version = 2")
    opening = PostgresStore.from_conn_string(postgres_url)
    with pytest.raises(StorageError, match="Upgrade lcel"), opening:
        pass


def test_a_run_and_its_hold_outlast_a_lost_connection(postgres, postgres_url):
    slow = Slow()
    graph = line(drop=lambda state: drop_connections(postgres_url), slow=slow)
    with (
        slow.running(graph.compile(postgres)) as outcomes,
        PostgresSaver.from_conn_string(postgres_url) as other,
        pytest.raises(ThreadConflictError),
    ):
        graph.compile(other).invoke(None, ONE)
    assert outcomes == [{"log": ["in", "slow"]}]


def test_a_run_that_has_lost_its_thread_with_its_connection_writes_no_more(postgres, postgres_url):
    graph = line(slow=(slow := Slow()))
    with slow.running(graph.compile(postgres)) as outcomes:
        drop_connections(postgres_url)
        with PostgresSaver.from_conn_string(postgres_url) as other:
            graph.compile(other).invoke(None, ONE)
    assert isinstance(outcomes[0], ThreadConflictError)
    assert graph.compile(postgres).get_state(ONE).values == {"log": ["in", "slow"]}


def test_a_write_whose_reply_is_lost_counts_once(postgres, monkeypatch):
    patiently = postgres_server.PostgresServer._patiently

    def losing_each_first_reply(server, attempt):
        losses = [psycopg.OperationalError("lost")]

        def lossy():
            result = attempt()
            if losses:
                raise losses.pop()
            return result

        return patiently(server, lossy)

    monkeypatch.setattr(postgres_server.PostgresServer, "_patiently", losing_each_first_reply)
    app = line(a=says("a"), b=line(b=asks("?")).compile()).compile(postgres)
    app.invoke({"log": ["in"]}, ONE)
    postgres.prune(["one"])
    assert app.invoke(Command(resume="b"), ONE) == {"log": ["in", "a", "b"]}


def test_the_store_outlasts_a_lost_connection(postgres_url):
    with PostgresStore.from_conn_string(postgres_url) as store:
        store.put(("a\0",), "k\0", {"n": 1})
        drop_connections(postgres_url)
        assert store.get(("a\0",), "k\0")[:3] == (("a\0",), "k\0", {"n": 1})


@pytest.mark.parametrize("isolation", [r"read\ committed", "serializable"])
@pytest.mark.parametrize("settings", [{}, {"autocommit": True, "row_factory": dict_row}])
def test_a_pool_of_ones_own_will_do(postgres_url, settings, isolation):
    options = conninfo_to_dict(postgres_url)["options"]
    options += f" -c default_transaction_isolation={isolation}"
    url = make_conninfo(postgres_url, options=options)

    async def many(app):
        configs = [{"configurable": {"thread_id": str(n)}} for n in range(20)]
        return await asyncio.gather(*(app.ainvoke({}, each) for each in configs))

    with ConnectionPool(url, kwargs=settings, min_size=1, max_size=2, open=False) as pool:
        with closing(PostgresSaver(pool)) as saver:
            assert run(many(line(a=says("a")).compile(saver))) == [{"log": ["a"]}] * 20
        assert not pool.closed


def test_a_slip_is_refused_at_once(postgres, postgres_url):
    with pytest.raises(TypeError, match="from_conn_string"):
        PostgresSaver(postgres_url)
    opening = PostgresSaver.from_conn_string(make_conninfo(postgres_url, dbname="lcel_missing"))
    with pytest.raises(psycopg.OperationalError, match="lcel_missing"), opening:
        pass
    with pytest.raises(StorageError, match="too long"):
        postgres.append(os.urandom(4000).hex(), "", 0, "{}")


def test_a_record_is_not_cut_off_at_a_nul(postgres):
    with pytest.raises(psycopg.DataError, match="NUL"):
        postgres.append("one", "", 0, "a\0b")


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_any_text_is_kept_under_another_encoding(postgres_url, encoding):
    url, text = make_conninfo(postgres_url, client_encoding=encoding), "é漢\ud800\0'$1%s"
    with PostgresSaver.from_conn_string(url) as saver, PostgresStore.from_conn_string(url) as store:
        app, thread = (
            line(a=says(text * 2000)).compile(saver),
            {"configurable": {"thread_id": text}},
        )
        app.invoke({}, thread)
        assert app.get_state(thread).values == {"log": [text * 2000]}
        assert [each.thread_id for each in saver.list_threads()] == [text]
        store.put((text,), text, {text: text})
        assert store.get((text,), text)[:3] == ((text,), text, {text: text})


def test_holds_connect_as_the_pool_does(postgres_url):
    class SigningIn(psycopg.Connection):
        @classmethod
        def connect(cls, conninfo="", **settings):
            return super().connect(postgres_url, **settings)

    unknown = make_conninfo(postgres_url, user="lcel_missing")
    pool = ConnectionPool(unknown, connection_class=SigningIn, min_size=1, open=False)
    with pool, closing(PostgresSaver(pool)) as saver:
        assert line(a=says("a")).compile(saver).invoke({}, ONE) == {"log": ["a"]}

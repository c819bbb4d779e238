import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from lcel.graph import (
    END,
    Command,
    MessagesState,
    SqliteSaver,
    SqliteStore,
    StateGraph,
    StorageError,
)
from lcel.llm import AIMessage
from tests.graph.storage import programs
from tests.graph.support import ONE, line
from tests.support import call, modes, run_python, tries

VERSION_1 = Path(__file__).with_name("version-1.sqlite")
IN_ORDER = Path(__file__).with_name("version-1-in-order.sqlite")
"""Written by `programs.fixture_in_order` at commit 40ed7ab, which matched calls by time."""


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def chat(saver, steps):
    graph = line(MessagesState, say=lambda s: {"messages": [AIMessage("x" * 100)]})
    graph.add_conditional_edges("say", lambda s: "say" if len(s["messages"]) < steps else END)
    return graph.compile(saver)


def test_a_file_of_version_1_opens_whole_and_resumes(tmp_path):
    path, config = shutil.copy(VERSION_1, tmp_path), programs.thread("paused")
    with SqliteSaver.from_conn_string(path) as saver, SqliteStore.from_conn_string(path) as store:
        app = programs.pausing().compile(saver)
        assert [each.value for each in app.get_state(config).interrupts] == ["second?"]
        assert len(list(app.get_state_history(config))) == 3
        assert app.invoke(Command(resume="two"), config) == {
            "n": 7,
            "log": ["in", *programs.EVERY_TYPE, "one", "two", "last"],
        }
        assert store.get(("users", "ada"), "all").value == {"values": programs.EVERY_TYPE}


@pytest.mark.parametrize("kind", [SqliteSaver, SqliteStore])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: execute(shutil.copy(VERSION_1, path), "PRAGMA user_version = 3"), "Upgrade"),
        (lambda path: execute(path, "CREATE TABLE checkpoints (id)"), "another program"),
        (lambda path: path.write_text("notes\n" * 100), "not a SQLite database"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, kind, make, message):
    make(path := tmp_path / "file")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=message), kind.from_conn_string(path):
        pass
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_lost_record_is_an_error_and_not_a_shorter_chat(tmp_path, sqlite):
    chat(sqlite, 5).invoke({}, ONE)
    execute(tmp_path / "threads.db", "DELETE FROM records WHERE position = 3")
    with pytest.raises(StorageError, match="missing"):
        chat(sqlite, 5).get_state(ONE)


def test_a_long_chat_makes_a_small_file_in_which_every_checkpoint_is_whole(tmp_path, sqlite):
    output = chat(sqlite, 1000).invoke({}, ONE)["messages"]
    assert sum(each.stat().st_size for each in tmp_path.iterdir()) < 3_000_000
    latest = chat(sqlite, 0).get_state(ONE).config["configurable"]["checkpoint_id"]
    life = latest.partition("-")[2]
    for step in (1, 60, 61, 500, 1000):
        config = {"configurable": {"thread_id": "one", "checkpoint_id": f"{step + 1:012}-{life}"}}
        assert chat(sqlite, 0).get_state(config).values["messages"] == output[:step]


def test_opening_a_long_thread_reads_only_its_end(sqlite, monkeypatch):
    graph = line(programs.State, up=lambda s: {"n": s["n"] + 1})
    app = graph.add_conditional_edges("up", lambda s: "up" if s["n"] < 2000 else END).compile(
        sqlite
    )
    app.invoke({"n": 0}, ONE)
    read, records = [], sqlite.records
    monkeypatch.setattr(sqlite, "records", lambda *a: (read.append(r) or r for r in records(*a)))
    assert app.get_state(ONE).values["n"] == 2000
    assert len(read) < 200


def test_a_connection_of_ones_own_will_do(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db", check_same_thread=False)) as connection:
        chat(SqliteSaver(connection), 1).invoke({}, ONE)
        assert execute(tmp_path / "db", "SELECT count(*) FROM records") == [(3,)]


def test_processes_can_create_and_share_one_file(tmp_path):
    def count(id):
        run_python("-m", programs.__name__, "count", tmp_path / "db", id)

    with ThreadPoolExecutor() as pool:
        list(pool.map(count, "abcd"))
    with SqliteSaver.from_conn_string(tmp_path / "db") as saver:
        states = map(programs.counting().compile(saver).get_state, map(programs.thread, "abcd"))
        assert [each.values["n"] for each in states] == [programs.ROUNDS] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
def test_after_each_kill_the_thread_resumes_to_the_right_result(tmp_path):
    kills = tries(200)
    assert run_python("-m", "tests.graph.storage.kills", tmp_path / "db", kills) == f"{kills}\n"


@pytest.mark.skipif(sys.version_info < (3, 12), reason="`autocommit` came with Python 3.12.")
@pytest.mark.parametrize("autocommit", [False, True])
def test_a_connection_may_use_autocommit(tmp_path, autocommit):
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path, autocommit=autocommit, check_same_thread=False)) as conn:
        SqliteStore(conn).put(("notes",), "k", {"n": 1})
    with SqliteStore.from_conn_string(path) as store:
        assert store.get(("notes",), "k").value == {"n": 1}


def test_a_connection_keeps_the_durability_that_its_owner_chose(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db", check_same_thread=False)) as conn:
        conn.execute("PRAGMA synchronous = EXTRA")
        SqliteSaver(conn)
        assert conn.execute("PRAGMA synchronous").fetchone() == (3,)


def test_by_default_a_commit_waits_for_the_disk(sqlite):
    assert sqlite._connection.execute("PRAGMA synchronous").fetchone() == (2,)


@pytest.mark.parametrize("durability", [None, "sync"])
def test_on_a_connection_that_was_set_not_to_only_a_durable_call_waits(sqlite, durability):
    sqlite._connection.execute("PRAGMA synchronous = NORMAL")
    sqlite._connection.set_trace_callback((statements := []).append)
    graph = StateGraph(MessagesState).add_node("a", lambda _: None).set_entry_point("a")
    graph.compile(sqlite).invoke({}, {"thread_id": "1"}, durability=durability)
    waits = statements.count("PRAGMA synchronous = FULL")
    assert waits == (statements.count("COMMIT") if durability else 0)
    assert sqlite._connection.execute("PRAGMA synchronous").fetchone() == (1,)


CONNECTIONS = [{}, {"isolation_level": None}]
if sys.version_info >= (3, 12):
    CONNECTIONS += [{"autocommit": False}, {"autocommit": True}]


@pytest.fixture(params=CONNECTIONS, ids=str)
def own(request, tmp_path):
    """The caller's connection, with a saver's tables and one of its own."""
    with closing(
        sqlite3.connect(tmp_path / "db", check_same_thread=False, **request.param)
    ) as conn:
        SqliteSaver(conn)
        conn.execute("CREATE TABLE transfers (cents)")
        conn.commit()
        yield conn


def transfer(conn):
    if not conn.in_transaction:
        conn.execute("BEGIN")
    conn.execute("INSERT INTO transfers VALUES (-100)")


def test_writes_that_the_caller_left_open_are_neither_committed_nor_lost(own, tmp_path):
    app, store = chat(SqliteSaver(own), 1), SqliteStore(own)
    transfer(own)
    assert (app.get_state(ONE).values, store.get(("notes",), "k")) == ({}, None)
    with pytest.raises(StorageError, match="open transaction"):
        app.invoke({}, ONE)
    with pytest.raises(StorageError, match="open transaction"):
        store.put(("notes",), "k", {})
    assert own.execute("SELECT count(*) FROM transfers").fetchone() == (1,)
    assert execute(tmp_path / "db", "SELECT count(*) FROM transfers") == [(0,)]


@modes("invoke", "ainvoke", "stream")
def test_a_nodes_own_writes_are_committed_with_its_result(own, tmp_path, mode):
    call(line(pay=lambda state: transfer(own)).compile(SqliteSaver(own)), mode, {}, ONE)
    assert execute(tmp_path / "db", "SELECT count(*) FROM transfers") == [(1,)]


def test_an_item_with_a_lifetime_can_be_read_from_a_backup(tmp_path):
    with SqliteStore.from_conn_string(tmp_path / "db") as store:
        store.put(("notes",), "k", {"by": {"town": "Oslo"}}, ttl=60)
        execute(tmp_path / "db", f"VACUUM INTO '{tmp_path / 'backup'}'")
    with closing(sqlite3.connect(f"{(tmp_path / 'backup').as_uri()}?mode=ro", uri=True)) as conn:
        [item] = SqliteStore(conn).search(("notes",), filter={"by.town": "Oslo"})
    assert item.key == "k"


def test_a_saver_and_a_store_take_turns_at_one_connection(tmp_path):
    """While the saver is in a transaction, the store's must wait and not commit it."""
    with closing(sqlite3.connect(tmp_path / "db", check_same_thread=False)) as connection:
        saver, store, waits = SqliteSaver(connection), SqliteStore(connection), []
        connection.set_trace_callback(lambda _: waits.append(store._lock.locked()))
        saver.append("one", "", 0, "{}")
    assert set(waits) == {True}


def test_a_backup_opens_read_only(tmp_path, sqlite):
    output, backup = chat(sqlite, 3).invoke({}, ONE), tmp_path / "backup.db"
    execute(tmp_path / "threads.db", f"VACUUM INTO '{backup}'")
    before = backup.read_bytes()
    with closing(sqlite3.connect(f"{backup.as_uri()}?mode=ro", uri=True)) as connection:
        assert chat(SqliteSaver(connection), 3).get_state(ONE).values == output
    assert backup.read_bytes() == before


@pytest.mark.parametrize(
    ("id", "question", "log"),
    [
        ("subgraph", "a?", ["a: last"]),
        ("batch", "b?", ["a: first", "b: last"]),
    ],
)
def test_a_subgraph_paused_before_calls_had_places_resumes(tmp_path, id, question, log):
    path, config, ran = shutil.copy(IN_ORDER, tmp_path), programs.thread(id), []
    with SqliteSaver.from_conn_string(path) as saver:
        app = programs.delegating(id, ran).compile(saver)
        assert [each.value for each in app.get_state(config).interrupts] == [question]
        assert (app.invoke(Command(resume="last"), config), ran) == ({"log": log}, [])

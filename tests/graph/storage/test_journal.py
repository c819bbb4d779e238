"""Two records are one commit, where nothing can come between them."""

import sqlite3
from contextlib import closing
from typing import Annotated, TypedDict

import pytest

from lcel.graph import (
    START,
    Command,
    MessagesState,
    SqliteSaver,
    StateGraph,
    StorageError,
    ThreadConflictError,
    ToolNode,
    interrupt,
)
from lcel.graph.storage.locks import Locks
from lcel.llm import AIMessage, ToolMessage
from tests.graph.support import ONE, State, line, says


@pytest.fixture
def connection():
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as opened:
        yield opened


def test_an_input_takes_no_commit_of_its_own(connection):
    app, statements = line(a=says("a")).compile(SqliteSaver(connection)), []
    connection.set_trace_callback(statements.append)
    app.invoke({"log": ["in"]}, ONE)
    assert statements.count("COMMIT") == 2
    assert [each.next for each in app.get_state_history(ONE)] == [(), ("a",), (START,)]


def test_an_input_is_saved_before_a_router_sees_it(saver):
    def router(state):
        seen.append(app.get_state(ONE).next)
        return "a"

    graph, seen = StateGraph(State).add_node("a", says("a")), []
    app = graph.add_conditional_edges(START, router).compile(saver)
    app.invoke({}, ONE)
    assert seen == [(START,)]


def test_no_record_goes_past_an_append_of_ones_own(connection):
    class Watching(SqliteSaver):
        def append(self, thread_id, namespace, position, record):
            positions.append(position)
            return super().append(thread_id, namespace, position, record)

    positions = []
    line(a=says("a")).compile(Watching(connection)).invoke({}, ONE)
    assert positions == [0, 1, 2]


def test_neither_is_written_if_another_has_taken_the_first_place(saver, monkeypatch):
    app, acquire = line(a=says("a")).compile(saver), Locks.acquire
    app.invoke({}, ONE)

    def overtaken(locks, name):
        monkeypatch.undo()
        app.update_state(ONE, {"log": ["edit"]})
        return acquire(locks, name)

    monkeypatch.setattr(Locks, "acquire", overtaken)
    with pytest.raises(ThreadConflictError):
        app.invoke({"log": ["late"]}, ONE)
    assert len([*saver.records("one", "")]) == 4


def test_the_second_follows_the_first_past_a_void_record(saver):
    app = line(a=says("a")).compile(saver)
    app.invoke({"log": ["one"]}, ONE)
    saver.append("one", "", 3, '{"position":3,"life":"deleted"}')
    app.invoke({"log": ["two"]}, ONE)
    _, written, given, *_ = app.get_state_history(ONE)
    assert (written.parent_config, written.values) == (given.config, {"log": ["one", "a", "two"]})


def test_an_input_that_a_reducer_refuses_is_kept(saver):
    app = line(a=says("a")).compile(saver)
    with pytest.raises(TypeError):
        app.invoke({"log": 1}, ONE)
    assert app.get_state(ONE).next == (START,)


def calling(*tools):
    calls = [{"name": each.__name__, "args": {}, "id": each.__name__} for each in tools]
    graph = StateGraph(MessagesState).add_node(ToolNode([*tools])).add_edge(START, "tools")
    return graph, {"messages": [AIMessage("", tool_calls=calls)]}


def pay() -> str:
    """Pay."""
    return "receipt"


def has_the_receipt(saver, namespace=""):
    return any('"calls"' in each and "receipt" in each for each in saver.records("one", namespace))


def test_the_last_tool_call_takes_no_commit_of_its_own(connection):
    (graph, given), statements = calling(pay), []
    app = graph.compile(saver := SqliteSaver(connection))
    connection.set_trace_callback(statements.append)
    app.invoke(given, ONE)
    assert statements.count("COMMIT") == 2
    assert has_the_receipt(saver)


def test_a_tool_call_is_saved_before_a_router_or_another_call_runs(saver):
    def look() -> str:
        """See what is saved."""
        seen.append(has_the_receipt(saver))
        return "seen"

    seen = []
    graph, given = calling(pay, look)
    graph.compile(saver).invoke(given, {**ONE, "max_concurrency": 1})
    saver.delete_thread("one")
    graph, given = calling(pay)
    graph.add_conditional_edges("tools", lambda state: look() and [])
    graph.compile(saver).invoke(given, ONE)
    assert seen == [True, True]


def test_the_last_tool_call_is_saved_though_the_pause_beside_it_cannot_be(sqlite):
    def ask() -> str:
        """Ask."""
        return interrupt(object())

    graph, given = calling(ask, pay)
    with pytest.raises(StorageError):
        graph.compile(sqlite).invoke(given, {**ONE, "max_concurrency": 1})
    assert has_the_receipt(sqlite)


def test_the_last_tool_call_is_saved_though_it_ends_its_subgraph(sqlite):
    def hand_over() -> Command:
        """Hand over."""
        message = ToolMessage("receipt", tool_call_id="hand_over")
        return Command(graph=Command.PARENT, update={"messages": [message]})

    graph, given = calling(hand_over)
    line(MessagesState, team=graph.compile()).compile(sqlite).invoke(given, ONE)
    assert has_the_receipt(sqlite, "team:1.0")


def test_the_last_tool_call_is_saved_though_ctrl_c_stops_a_reducer(sqlite):
    def add(old, new):
        if old:
            raise KeyboardInterrupt
        return new

    class Chat(TypedDict):
        messages: Annotated[list, add]

    with pytest.raises(KeyboardInterrupt):
        line(Chat, tools=ToolNode([pay])).compile(sqlite).invoke(calling(pay)[1], ONE)
    assert has_the_receipt(sqlite)

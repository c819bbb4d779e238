"""What the releases stored opens whole and resumes. A file is named for its writer."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lcel.graph import Command, MessagesState, SqliteSaver
from tests.graph.storage import released
from tests.graph.storage.released import NODES, line, thread
from tests.support import call

BOTH = [["ann", "begun", "ann: yes ann"], ["bob", "begun", "bob: yes bob"]]
LOGS = {
    "tools": ["noon", "ann: yes ann", "bob: yes bob"],
    "their tools": ["noon", "ann: yes ann", "bob: yes bob"],
    "batch": ["ann: yes ann", "bob: yes bob"],
    "subgraph": ["begun", "in: yes in"],
    "remembering": ["begun", "in: yes in"],
    "subgraphs": BOTH,
    "remembering batch": BOTH,
    "remembering race": BOTH,
    "gather": BOTH,
}


@pytest.fixture(params=["2a06695", "40ed7ab"])
def path(request, tmp_path):
    released.ran.clear()
    return shutil.copy(Path(__file__).with_name(f"version-1-{request.param}.sqlite"), tmp_path)


def version(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def answered(app, mode, config):
    """Each question that it took to finish the thread."""
    asked = []
    while waiting := app.get_state(config).interrupts:
        asked.append(waiting[0].value)
        assert len(asked) < 3
        call(app, mode, Command(resume={waiting[0].id: f"yes {waiting[0].value}"}), config)
    return asked


@pytest.mark.parametrize("mode", ["invoke", "ainvoke"])
@pytest.mark.parametrize("id", NODES)
def test_a_paused_thread_resumes_with_no_question_and_no_node_repeated(path, id, mode):
    if "tools" in id and "40ed7ab" in path:
        pytest.skip("That release had no ToolNode.")
    with SqliteSaver.from_conn_string(path) as saver:
        app = line(NODES[id](), checkpointer=saver)
        asked = answered(app, "ainvoke" if id == "gather" else mode, thread(id))
        assert app.get_state(thread(id)).values == {"log": ["in", *LOGS[id]]}
    assert len(asked) == (2 if id == "remembering race" else 1)
    assert released.ran == []


@pytest.mark.parametrize("id", NODES)
def test_a_paused_thread_resumes_after_pruning(path, id):
    if "tools" in id and "40ed7ab" in path:
        pytest.skip("That release had no ToolNode.")
    with SqliteSaver.from_conn_string(path) as saver:
        saver.prune(each.thread_id for each in saver.list_threads())
        app = line(NODES[id](), checkpointer=saver)
        answered(app, "ainvoke" if id == "gather" else "invoke", thread(id))
        assert app.get_state(thread(id)).values == {"log": ["in", *LOGS[id]]}
    assert released.ran == []


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_deferred_node_that_was_waiting_runs(path, is_pruned):
    if "40ed7ab" in path:
        pytest.skip("That release had no deferred nodes.")
    with SqliteSaver.from_conn_string(path) as saver:
        if is_pruned:
            saver.prune(["deferring"])
        output = released.deferring(saver).invoke(Command(resume="yes"), thread("deferring"))
    assert output == {"log": ["ann: yes", "last"]}


def test_the_memories_of_a_batch_stay_with_their_inputs(path):
    config = thread("remembering batch")
    with SqliteSaver.from_conn_string(path) as saver:
        app = line(NODES["remembering batch"](), checkpointer=saver)
        answered(app, "invoke", config)
        app.invoke({}, config)
        answered(app, "invoke", config)
        assert app.get_state(config).values["log"][-2:] == [2 * each for each in BOTH]


def test_values_open_whole_and_the_first_write_raises_the_version(path):
    with SqliteSaver.from_conn_string(path) as saver:
        values = line(lambda state: None, checkpointer=saver).get_state(thread("values")).values
        assert values == {"log": [released.OldDraft(title="Tides"), released.OldBasket("ann")]}
        assert version(path) == 1
        chat = line(lambda state: None, schema=MessagesState, checkpointer=saver)
        messages = chat.invoke({"messages": ["Again"]}, thread("chat"))["messages"]
    assert ([each.text for each in messages], version(path)) == (["Hi", "Again"], 2)

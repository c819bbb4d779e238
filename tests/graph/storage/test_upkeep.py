"""Listing threads and pruning them."""

import threading
from datetime import UTC, datetime

import pytest

from lcel.graph import Command, MessagesState, interrupt
from lcel.llm import HumanMessage, RemoveMessage
from tests.graph.support import ONE, State, asks, in_a_row, line, says
from tests.support import run


def thread(id):
    return {"configurable": {"thread_id": id}}


def everything(saver):
    return "".join(each for name in saver._namespaces("one") for each in saver.records("one", name))


def test_threads_come_in_pages_and_may_be_deleted_on_the_way(built_in, monkeypatch):
    monkeypatch.setattr("lcel.graph.storage.upkeep._PAGE", 2)
    ids = ["1", "10", "2", "A", "a", "a%", "a\\b", "it's", "潮"]
    app = in_a_row(State, in_a_row(State, says("a")), checkpointer=built_in)
    for id in ids:
        app.invoke({}, thread(id))
    listed = [each.thread_id for each in built_in.list_threads()]
    assert sorted(listed) == ids
    page = built_in.list_threads(after=listed[2], limit=3)
    assert [each.thread_id for each in page] == listed[3:6]
    for each in built_in.list_threads():
        built_in.delete_thread(each.thread_id)
    assert [*built_in.list_threads()] == []


def test_a_run_renews_a_thread_and_pruning_does_not(built_in):
    app = line(a=asks("?", "?")).compile(built_in)
    app.invoke({}, ONE)
    between = datetime.now(UTC)
    app.invoke(Command(resume="a"), ONE)
    [listed] = built_in.list_threads()
    assert listed.updated_at > between
    built_in.prune(["one", "unknown"])
    assert [*built_in.list_threads()] == [listed]


@pytest.mark.parametrize("memory", [None, True])
def test_a_removed_message_is_erased_from_subgraphs_too(built_in, memory):
    def forget(state):
        if state["messages"][-1].text == "forget it":
            return {"messages": [RemoveMessage("card")]}
        return None

    inner = in_a_row(MessagesState, forget, checkpointer=memory)
    app = in_a_row(MessagesState, inner, checkpointer=built_in)
    app.invoke({"messages": [HumanMessage("card no. 4111", id="card")]}, ONE)
    app.invoke({"messages": ["forget it"]}, ONE)
    assert "no. 4111" in everything(built_in)
    built_in.prune(["one"])
    assert "no. 4111" not in everything(built_in)
    assert [m.text for m in app.invoke({"messages": ["hi"]}, ONE)["messages"]] == [
        "forget it",
        "hi",
    ]


def test_what_was_pruned_is_in_none_of_sqlites_files(sqlite, tmp_path):
    app = in_a_row(MessagesState, lambda state: None, checkpointer=sqlite)
    app.invoke({"messages": [HumanMessage("card no. 4111", id="card")]}, ONE)
    app.update_state(ONE, {"messages": [RemoveMessage("card")]})
    sqlite.prune(["one"])
    assert not any(b"no. 4111" in file.read_bytes() for file in tmp_path.iterdir())


def test_what_was_deleted_is_in_none_of_sqlites_files(sqlite, tmp_path):
    app = in_a_row(MessagesState, lambda state: None, checkpointer=sqlite)
    app.invoke({"messages": ["card no. 4111"]}, ONE)
    sqlite.delete_thread("one")
    assert not any(b"no. 4111" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(("outer", "inner"), [(None, None), (True, None), (True, True)])
def test_pruning_after_every_call_changes_nothing(built_in, outer, inner):
    class Diary(State):
        visits: int

    def visit(state):
        ran.append(visits := state.get("visits", 0) + 1)
        return {"visits": visits}

    def ask(state):
        return {"log": [f"{interrupt(1)} {interrupt(2)} {state['visits']}"]}

    deepest = in_a_row(Diary, visit, ask, checkpointer=inner)
    app = in_a_row(State, in_a_row(State, deepest, checkpointer=outer), checkpointer=built_in)
    stories = []
    for id in ("kept", "pruned"):
        ran, logs = [], []
        for given in [{"log": ["in"]}, Command(resume="a"), Command(resume="b")] * 3:
            logs.append(app.invoke(given, thread(id))["log"])
            built_in.prune(["pruned"])
        stories.append((ran, logs))
    assert stories[0] == stories[1]
    assert len([*app.get_state_history(thread("pruned"))]) == 1


def test_a_pruned_checkpoint_is_gone_and_its_id_is_not_used_again(built_in):
    app = line(a=says("a")).compile(built_in)
    app.invoke({}, ONE)
    _, *past = app.get_state_history(ONE)
    built_in.prune(["one"])
    app.invoke({}, ONE)
    for each in past:
        with pytest.raises(ValueError, match="no checkpoint"):
            app.get_state(each.config)


def test_a_slip_is_refused(built_in):
    line(a=says("a")).compile(built_in).invoke({}, ONE)
    with pytest.raises(TypeError, match=r"prune\(\['one'\]\)"):
        built_in.prune("one")
    with pytest.raises(TypeError, match="thread_id"):
        built_in.prune(built_in.list_threads())
    with pytest.raises(ValueError, match="limit=-1"):
        built_in.list_threads(limit=-1)


def test_what_names_no_thread_is_refused_and_not_taken_for_deleted(built_in):
    line(a=says("a")).compile(built_in).invoke({}, ONE)
    for wrong in (ONE, ["one"], None, *built_in.list_threads()):
        with pytest.raises(TypeError, match="Pass its thread_id"):
            built_in.delete_thread(wrong)
        with pytest.raises(TypeError, match="Pass its thread_id"):
            built_in.prune([wrong])


def test_a_page_may_begin_after_an_id_that_is_a_number(built_in):
    for id in (1, 2):
        line(a=says("a")).compile(built_in).invoke({}, thread(id))
    assert [each.thread_id for each in built_in.list_threads(after=1)] == ["2"]


def test_async_code_lists_prunes_and_deletes_off_the_loop(built_in, monkeypatch):
    app, threads = line(a=says("a")).compile(built_in), set()
    for id in "abc":
        app.invoke({}, {"configurable": {"thread_id": id}})

    def watched(method):
        return lambda *args: threads.add(threading.current_thread()) or method(*args)

    for name in ("records", "_delete"):
        monkeypatch.setattr(built_in, name, watched(getattr(built_in, name)))

    async def tidy():
        await built_in.adelete_thread("b")
        await built_in.aprune(["c"])
        with pytest.raises(TypeError, match="list of ids"):
            await built_in.aprune("a")
        return [
            each.thread_id async for each in built_in.alist_threads(after="a")
        ], threading.current_thread()

    listed, loop_thread = run(tidy())
    assert listed == ["c"]
    assert threads and loop_thread not in threads
    assert [len([*built_in.records(id, "")]) for id in "abc"] == [3, 0, 1]

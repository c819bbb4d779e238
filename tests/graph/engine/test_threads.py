"""Threads, history, time travel, interrupts and recovery, on both checkpointers."""

import operator
import threading
from collections import Counter
from typing import Annotated, TypedDict

import pytest

from lcel import RunnableLambda
from lcel.graph import (
    END,
    START,
    Command,
    InMemorySaver,
    MessagesState,
    SqliteSaver,
    StateGraph,
    ThreadConflictError,
    add_messages,
    interrupt,
)
from lcel.llm import AIMessage, BaseMessage, HumanMessage
from tests.graph.support import ONE, Elsewhere, asks, in_a_row, line, says
from tests.graph.support import State as Log
from tests.support import PATIENCE, call, modes, retrying

TWO = {"configurable": {"thread_id": "two"}}


class Chat(TypedDict):
    messages: Annotated[list[BaseMessage], add_messages]


def a_then_b():
    return line(a=says("a"), b=says("b"))


def test_a_thread_carries_its_state_between_calls_and_no_other_sees_it(saver):
    app = line(a=says("a")).compile(checkpointer=saver)
    app.invoke({"log": ["1"]}, ONE)
    assert app.get_state(TWO).values == {}
    assert app.invoke({"log": ["x"]}, TWO) == {"log": ["x", "a"]}
    assert app.invoke({"log": ["2"]}, ONE) == {"log": ["1", "a", "2", "a"]}
    state = app.get_state(ONE)
    assert (state.values, state.next) == ({"log": ["1", "a", "2", "a"]}, ())


def test_a_checkpointed_graph_asks_for_a_thread_id(saver):
    with pytest.raises(ValueError, match="thread_id"):
        a_then_b().compile(checkpointer=saver).invoke({"log": []})


def test_history_lists_every_step_newest_first(saver):
    app = a_then_b().compile(checkpointer=saver)
    app.invoke({"log": ["in"]}, ONE)
    history = list(app.get_state_history(ONE))
    assert [(s.values["log"], s.next) for s in history[:3]] == [
        (["in", "a", "b"], ()),
        (["in", "a"], ("b",)),
        (["in"], ("a",)),
    ]
    assert app.get_state(history[0].parent_config).values == history[1].values


def test_replaying_a_past_checkpoint_runs_only_what_came_after_it(saver):
    runs = Counter()

    def counted(name):
        def node(state):
            runs[name] += 1
            return {"log": [f"{name}{runs[name]}"]}

        return node

    app = line(a=counted("a"), b=counted("b")).compile(checkpointer=saver)
    app.invoke({"log": []}, ONE)
    past = next(s for s in app.get_state_history(ONE) if s.next == ("b",))
    assert app.invoke(None, past.config) == {"log": ["a1", "b2"]}


def test_editing_a_past_checkpoint_forks_and_keeps_the_original(saver):
    app = a_then_b().compile(checkpointer=saver)
    app.invoke({"log": []}, ONE)
    original = app.get_state(ONE)
    past = next(s for s in app.get_state_history(ONE) if s.next == ("b",))
    fork = app.update_state(past.config, {"log": ["edit"]})
    assert app.invoke(None, fork) == {"log": ["a", "edit", "b"]}
    assert app.get_state(ONE).values == {"log": ["a", "edit", "b"]}
    assert app.get_state(original.config).values == {"log": ["a", "b"]}


@pytest.mark.parametrize(
    "pause",
    [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}],
    ids=["before", "after"],
)
def test_a_breakpoint_pauses_so_that_the_state_can_be_edited(saver, pause):
    app = a_then_b().compile(checkpointer=saver, **pause)
    assert app.invoke({"log": []}, ONE)["log"] == ["a"]
    assert app.get_state(ONE).next == ("b",)
    app.update_state(ONE, {"log": ["edit"]})
    assert app.invoke(None, ONE) == {"log": ["a", "edit", "b"]}


def test_an_update_made_as_a_node_stands_in_for_that_node(saver):
    graph = line(a=says("a"), b=says("b"), c=says("c"))
    app = graph.compile(checkpointer=saver, interrupt_before=["b"])
    app.invoke({"log": []}, ONE)
    app.update_state(ONE, {"log": ["by hand"]}, as_node="b")
    assert app.invoke(None, ONE) == {"log": ["a", "by hand", "c"]}


def test_interrupt_asks_a_question_and_resume_reruns_the_node_with_the_answer(saver):
    entered = []

    def review(state):
        entered.append(True)
        return {"log": [interrupt({"approve": state["log"][-1]})]}

    graph = line(draft=says("draft"), review=review, send=says("sent"))
    app = graph.compile(checkpointer=saver)
    paused = app.invoke({"log": []}, ONE)
    assert paused["log"] == ["draft"]
    assert [i.value for i in paused["__interrupt__"]] == [{"approve": "draft"}]
    state = app.get_state(ONE)
    assert state.next == ("review",)
    assert [i.value for i in state.interrupts] == [{"approve": "draft"}]

    assert app.invoke(Command(resume="yes"), ONE) == {"log": ["draft", "yes", "sent"]}
    assert len(entered) == 2


def test_parallel_interrupts_are_answered_by_id(saver):
    graph = line(a=lambda s: {"log": [interrupt("a?")]})
    graph.add_node("b", lambda s: {"log": [interrupt("b?")]}).add_edge(START, "b")
    app = graph.compile(checkpointer=saver)
    questions = app.invoke({"log": []}, ONE)["__interrupt__"]
    answers = {q.id: f"{q.value} yes" for q in questions}
    assert app.invoke(Command(resume=answers), ONE) == {"log": ["a? yes", "b? yes"]}


def test_resuming_after_a_failure_does_not_rerun_finished_siblings(saver):
    runs, charged = Counter(), threading.Event()

    def charge(state):
        runs["charge"] += 1
        charged.set()
        return {"log": ["charged"]}

    def ship(state):
        runs["ship"] += 1
        assert charged.wait(PATIENCE)
        if runs["ship"] == 1:
            raise ConnectionError
        return {"log": ["shipped"]}

    graph = line(charge=charge).add_node(ship).add_edge(START, "ship")
    app = graph.compile(checkpointer=saver)
    with pytest.raises(ConnectionError):
        app.invoke({"log": []}, ONE)

    assert app.get_state(ONE).next == ("ship",)
    assert app.invoke(None, ONE) == {"log": ["charged", "shipped"]}
    assert runs == {"charge": 1, "ship": 2}


def test_a_paused_chat_survives_closing_and_reopening_the_database(tmp_path):
    path = str(tmp_path / "threads.db")
    call = {"name": "refund", "args": {"amount": 5}, "id": "c1"}
    opening = [HumanMessage("héllo", id="1"), AIMessage("", id="2", tool_calls=[call])]
    graph = StateGraph(Chat)
    graph.add_node("ask", lambda s: {"messages": [HumanMessage(interrupt("ok?"))]})
    graph.add_edge(START, "ask")

    with SqliteSaver.from_conn_string(path) as saver:
        graph.compile(checkpointer=saver).invoke({"messages": opening}, ONE)
    with SqliteSaver.from_conn_string(path) as saver:
        app = graph.compile(checkpointer=saver)
        assert [i.value for i in app.get_state(ONE).interrupts] == ["ok?"]
        *restored, answer = app.invoke(Command(resume="go on"), ONE)["messages"]

    assert restored == opening
    assert answer.content == "go on"


def questions(output):
    return [each.value for each in output.get("__interrupt__", ())]


@modes("invoke", "ainvoke")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda node: node,
        lambda node: retrying(RunnableLambda(node)).with_fallbacks([says("fallback")]),
        lambda node: RunnableLambda(node).as_result().unwrap_result(),
        lambda node: line(inner=node).compile(),
        lambda node: lambda state: line(inner=node).compile(checkpointer=False).invoke(state),
    ],
    ids=["plain", "recovering", "result", "subgraph", "called"],
)
def test_questions_come_one_at_a_time_from_any_depth(saver, mode, wrap):
    app = line(ask=wrap(asks("first?", "second?"))).compile(saver)
    assert questions(call(app, mode, {}, ONE)) == ["first?"]
    assert questions(call(app, mode, Command(resume=False), ONE)) == ["second?"]
    assert call(app, mode, Command(resume={"ok": 1}), ONE) == {"log": [False, {"ok": 1}]}


def test_a_subgraph_resumes_where_it_paused_and_can_be_edited(saver):
    ran = []
    inner = line(work=ran.append, ask=asks("ok?")).compile()
    app = line(team=inner).compile(saver)
    app.invoke({}, ONE)
    (task,) = app.get_state(ONE, subgraphs=True).tasks
    assert task.state.next == ("ask",)
    app.update_state(task.state.config, {"log": ["edit"]})
    assert app.invoke(Command(resume="yes"), ONE) == {"log": ["edit", "yes"]}
    assert len(ran) == 1


@pytest.mark.parametrize(("checkpointer", "sizes"), [(None, ["1", "1"]), (True, ["1", "2"])])
def test_a_subgraph_keeps_its_state_between_calls_only_if_told_to(saver, checkpointer, sizes):
    inner = line(a=says("a")).compile(checkpointer)
    app = line(team=lambda s: {"log": [str(len(inner.invoke({})["log"]))]}).compile(saver)
    app.invoke({}, ONE)
    assert app.invoke({}, ONE)["log"] == sizes


def test_an_edit_keeps_finished_siblings_and_lets_routers_choose_again(saver):
    graph = line(a=asks("ok?")).add_node("b", says("b")).add_node("c", says("c"))
    graph.add_edge(START, "b").add_conditional_edges(START, lambda s: "c" if s["log"] else END)
    app = graph.compile(saver)
    (question,) = app.invoke({}, ONE)["__interrupt__"]
    app.update_state(ONE, {"log": ["edit"]})
    assert app.get_state(ONE).next == ("a", "c")
    assert app.invoke(Command(resume={question.id: "a"}), ONE)["log"] == ["edit", "a", "b", "c"]


def test_an_answer_that_fits_no_question_is_refused(saver):
    app = line(a=asks("a?")).add_node("b", asks("b?")).add_edge(START, "b").compile(saver)
    with pytest.raises(ValueError, match="is empty"):
        app.invoke(Command(resume="yes"), ONE)
    first, second = app.invoke({}, ONE)["__interrupt__"]
    with pytest.raises(ValueError, match="2 questions"):
        app.invoke(Command(resume="yes"), ONE)
    with pytest.raises(ValueError, match="No question has the id"):
        app.invoke(Command(resume={"0" * 32: "yes"}), ONE)
    assert app.invoke(Command(resume={first.id: "a"}), ONE)["__interrupt__"] == [second]
    assert app.invoke(Command(resume="b"), ONE) == {"log": ["a", "b"]}
    with pytest.raises(ValueError, match="0 questions"):
        app.invoke(Command(resume="again"), ONE)


def test_a_join_remembers_across_a_pause_who_has_arrived(saver):
    graph = line(a=says("a"), b=asks("b?")).add_node("c", says("c")).add_edge(["a", "b"], "c")
    graph.compile(saver).invoke({}, ONE)
    assert graph.compile(saver).invoke(Command(resume="b"), ONE) == {"log": ["a", "b", "c"]}


def test_two_runs_that_no_hold_keeps_apart_cannot_overwrite_each_other(saver):
    def slow(state):
        if state["log"] == ["first"]:
            rival = threading.Thread(target=elsewhere.invoke, args=({"log": ["second"]}, ONE))
            rival.start()
            rival.join()
        return {"log": ["done"]}

    app = line(slow=slow).compile(saver)
    elsewhere = line(slow=slow).compile(Elsewhere(saver))
    with pytest.raises(ThreadConflictError, match="'one'"):
        app.invoke({"log": ["first"]}, ONE)
    assert app.get_state(ONE).values == {"log": ["first", "second", "done"]}


def test_history_can_be_filtered_paged_and_deleted(saver):
    app = a_then_b().compile(saver).with_config(ONE, metadata={"user": "ada"})
    app.invoke({})
    history = call(app, "aget_state_history", {})
    assert [each.metadata["step"] for each in history] == [2, 1, 0, -1]
    assert list(app.get_state_history({}, before=history[0].config, limit=2)) == history[1:3]
    assert list(app.get_state_history({}, filter={"source": "input", "user": "ada"})) == history[3:]
    with pytest.raises(ValueError, match="no checkpoint 'x'"):
        app.get_state({"configurable": {"checkpoint_id": "x"}})
    saver.delete_thread("one")
    assert app.get_state({}).values == {}


def test_any_object_with_the_three_methods_is_a_saver():
    class Mine(list):
        def append(self, thread_id, namespace, position, record):
            self[position:] = [record]
            return True

        def records(self, thread_id, namespace):
            return self[::-1]

        def delete_thread(self, thread_id):
            self.clear()

    app = line(a=asks("ok?")).compile(Mine())
    app.invoke({}, ONE)
    assert app.invoke(Command(resume="yes"), ONE) == {"log": ["yes"]}
    with pytest.raises(TypeError, match="with statement"):
        line(a=says("a")).compile(SqliteSaver.from_conn_string(":memory:"))


def test_resuming_says_what_is_wrong():
    def app(name):
        graph = StateGraph(MessagesState).add_node(name, lambda _: {"messages": interrupt("?")})
        return graph.set_entry_point(name).compile(saver)

    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    app("old").invoke({"messages": []}, thread)
    with pytest.raises(ValueError, match="stopped at the node 'old'"):
        app("new").invoke(Command(resume="a"), thread)
    with pytest.raises(ValueError, match="An answer cannot be None"):
        app("old").invoke(Command(resume=None), thread)
    with pytest.raises(TypeError, match="takes no keyword 'stream_mod'"):
        app("old").invoke(None, thread, stream_mod="values")


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_call_may_ask_for_a_durability(durability):
    app = in_a_row(Log, lambda s: {"log": ["a"]}, checkpointer=InMemorySaver())
    app.invoke({"log": []}, ONE, durability=durability)
    assert app.get_state(ONE).values == {"log": ["a"]}


def test_history_tells_what_a_past_node_asked_and_gave():
    app = in_a_row(Log, lambda s: {"log": [interrupt("Name?")]}, checkpointer=InMemorySaver())
    app.invoke({"log": []}, ONE)
    app.invoke(Command(resume="Ada"), ONE)
    [task] = next(s for s in app.get_state_history(ONE) if s.next == ("step0",)).tasks
    assert [each.value for each in task.interrupts] == ["Name?"]
    assert task.result == {"log": ["Ada"]}


def test_going_back_also_takes_a_subgraphs_own_memory_back():
    class Turn(TypedDict):
        word: str

    class Memory(Turn):
        heard: Annotated[list[str], operator.add]

    seen = []

    def listen(state):
        seen.append(state["heard"])
        return {"heard": [state["word"]]}

    app = in_a_row(Turn, in_a_row(Memory, listen, checkpointer=True), checkpointer=InMemorySaver())
    for word in ("one", "two", "three"):
        app.invoke({"word": word}, ONE)
    waiting = [s for s in app.get_state_history(ONE) if s.next == ("step0",)]
    app.invoke(None, next(s for s in waiting if s.values["word"] == "two").config)
    assert seen[-1] == ["one"]


def test_a_thread_can_be_resumed_with_the_config_of_its_paused_subgraph():
    inner = in_a_row(Log, lambda s: {"log": [interrupt("Name?")]})
    app = in_a_row(Log, inner, lambda s: {"log": ["done"]}, checkpointer=InMemorySaver())
    app.invoke({"log": []}, ONE)
    paused = app.get_state(ONE, subgraphs=True).tasks[0].state
    assert app.invoke(Command(resume="Ada"), paused.config) == {"log": ["Ada", "done"]}


def test_a_memory_that_would_not_outlast_the_subgraph_around_it_is_refused():
    inner = in_a_row(Log, lambda state: {"log": ["heard"]}, checkpointer=True)
    app = in_a_row(Log, in_a_row(Log, inner), checkpointer=InMemorySaver())
    with pytest.raises(ValueError, match="Compile both with checkpointer=True"):
        app.invoke({"log": []}, {"thread_id": "1"})


def test_a_cursor_for_history_cannot_lead_into_another_thread(saver):
    app, other = line(a=says("a")).compile(saver), {"configurable": {"thread_id": "other"}}
    app.invoke({}, ONE)
    app.invoke({"log": ["secret"]}, other)
    with pytest.raises(ValueError, match="'one' has no checkpoint"):
        app.get_state_history(ONE, before=app.get_state(other).config)
    latest, *older = app.get_state_history(ONE)
    cursor = {"configurable": {"checkpoint_id": latest.config["configurable"]["checkpoint_id"]}}
    assert [*app.get_state_history(ONE, before=cursor)] == older


def test_the_config_of_a_deleted_thread_names_no_checkpoint_of_its_successor(saver):
    app = line(a=asks("ok?")).compile(saver)
    app.invoke({}, ONE)
    old = app.get_state(ONE).config
    saver.delete_thread("one")
    app.invoke({}, ONE)
    with pytest.raises(ValueError, match="has no checkpoint"):
        app.invoke(Command(resume="yes"), old)

"""Watching a graph run: the values, updates, custom and messages stream modes."""

import asyncio
import threading
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.graph import MessagesState, add_messages, get_stream_writer
from lcel.llm import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from tests.graph import support
from tests.graph.support import ONE, in_a_row, says
from tests.llm import server as replies
from tests.support import PATIENCE, Stuck, call, modes, run


class State(TypedDict, total=False):
    n: int
    note: str


class Chat(TypedDict):
    messages: Annotated[list[BaseMessage], add_messages]


def line(schema, **nodes):
    return support.line(schema, **nodes).compile()


def two_steps():
    return line(State, add=lambda s: {"n": s["n"] + 1}, sign=lambda s: {"note": "ok"})


def test_values_mode_gives_the_whole_state_at_the_start_and_after_each_step():
    assert list(two_steps().stream({"n": 1}, stream_mode="values")) == [
        {"n": 1},
        {"n": 2},
        {"n": 2, "note": "ok"},
    ]


def test_updates_mode_is_the_default_and_gives_what_each_node_returned():
    async def collect():
        return [chunk async for chunk in two_steps().astream({"n": 1})]

    expected = [{"add": {"n": 2}}, {"sign": {"note": "ok"}}]
    assert list(two_steps().stream({"n": 1}, stream_mode="updates")) == expected
    assert list(two_steps().stream({"n": 1})) == expected
    assert asyncio.run(collect()) == expected


def test_custom_mode_delivers_progress_while_the_node_is_still_running():
    heard = threading.Event()

    def work(state):
        write = get_stream_writer()
        write("started")
        write("heard" if heard.wait(PATIENCE) else "held back")

    stream = line(State, work=work).stream({"n": 1}, stream_mode="custom")
    assert next(stream) == "started"
    heard.set()
    assert list(stream) == ["heard"]


def test_several_modes_give_labelled_pairs_and_unwatched_writes_are_dropped():
    def work(state):
        get_stream_writer()({"percent": 50})
        return {"n": 2}

    app = line(State, work=work)
    assert list(app.stream({"n": 1}, stream_mode=["updates", "custom"])) == [
        ("custom", {"percent": 50}),
        ("updates", {"work": {"n": 2}}),
    ]
    assert app.invoke({"n": 1}) == {"n": 2}


def test_messages_mode_gives_each_new_message_with_the_node_that_wrote_it():
    app = line(
        Chat,
        draft=lambda s: {"messages": [AIMessage("rough")]},
        polish=lambda s: {"messages": [AIMessage("smooth")]},
    )
    stream = app.stream({"messages": [HumanMessage("hi")]}, stream_mode="messages")
    assert [(m.content, meta["langgraph_node"]) for m, meta in stream] == [
        ("rough", "draft"),
        ("smooth", "polish"),
    ]


def test_messages_mode_gives_the_tokens_of_a_model_invoked_inside_a_node():
    """LangGraph does this for chat model classes only; here a generator is a model."""

    def speak(_messages):
        for token in ("Good", " ", "day"):
            yield AIMessageChunk(token, id="reply")

    model = RunnableLambda(speak)
    app = line(Chat, answer=lambda s: {"messages": [model.invoke(s["messages"])]})
    stream = app.stream({"messages": [HumanMessage("hi")]}, stream_mode="messages")
    assert [(m.content, meta["langgraph_node"]) for m, meta in stream] == [
        ("Good", "answer"),
        (" ", "answer"),
        ("day", "answer"),
    ]


def test_subgraph_output_comes_with_its_namespace_when_asked_for():
    inner = line(Chat, answer=lambda s: {"messages": [AIMessage("from inside")]})
    app = line(Chat, team=inner)
    question = {"messages": [HumanMessage("hi")]}

    assert [list(update) for update in app.stream(question)] == [["team"]]
    (inner_path, inner_update), (outer_path, outer_update) = app.stream(question, subgraphs=True)
    assert (len(inner_path), list(inner_update)) == (1, ["answer"])
    assert (outer_path, list(outer_update)) == ((), ["team"])

    [(path, (message, meta))] = app.stream(question, stream_mode="messages", subgraphs=True)
    assert path[0].startswith("team")
    assert (message.content, meta["langgraph_node"]) == ("from inside", "answer")


@modes("stream", "astream")
@pytest.mark.parametrize("whose", ["ours", "theirs", "generator"])
@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
def test_each_token_of_any_model_comes_once(server, model, mode, whose, how):
    def generator(_):
        yield from map(AIMessageChunk, "ab")

    server.script.append(replies.says("a", "b"))
    models = {"theirs": FakeListChatModel(responses=["ab"]), "generator": RunnableLambda(generator)}
    pipe = (lambda s: s["messages"]) | models.get(whose, model).with_config(tags=["t"])
    app = line(Chat, answer=lambda s: {"messages": call(pipe, how, s)})
    tokens = call(app, mode, {"messages": "hi"}, stream_mode="messages")
    assert [m.content for m, _ in tokens if m.content] == ["a", "b"]
    assert all(about["langgraph_node"] == "answer" and "t" in about["tags"] for _, about in tokens)


def test_a_reader_who_leaves_loses_no_step_and_starts_no_other(saver):
    app = support.line(a=says("a"), b=says("b")).compile(saver)
    stream = app.stream({}, ONE)
    assert next(stream) == {"a": {"log": ["a"]}}
    stream.close()
    assert app.get_state(ONE)[:2] == ({"log": ["a"]}, ("b",))


def test_an_async_reader_who_leaves_cancels_the_nodes():
    async def main():
        async def work(state, writer):
            writer("started")
            await stuck.run(state)

        stuck = Stuck()
        stream = line(State, work=work).astream({}, stream_mode="custom")
        await anext(stream)
        await stream.aclose()
        return stuck.stopped.is_set(), len(asyncio.all_tasks())

    stopped, tasks = run(main())
    assert stopped
    assert tasks <= 2  # This one, and on Python 3.11 that of `wait_for`.


@modes("stream", "astream")
def test_a_pause_shows_in_updates_and_in_values(mode):
    app = support.line(a=support.asks("ok?")).compile()
    (_, update), (_, values) = call(app, mode, {}, stream_mode=["updates", "values"])
    assert [each.value for each in update["__interrupt__"]] == ["ok?"]
    assert values == {"log": [], **update}


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="'updates'"):
        list(two_steps().stream({}, stream_mode="update"))


def test_streamed_messages_name_their_thread():
    app = in_a_row(MessagesState, lambda s: {"messages": [AIMessage("Hi")]})
    [(_, metadata)] = app.stream({"messages": []}, ONE, stream_mode="messages")
    assert metadata["thread_id"] == "one"

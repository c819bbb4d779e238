"""`astream_events` (version 2), custom events and `astream_log`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any
from uuid import UUID, uuid4

import pytest

from lcel import (
    BaseCallbackHandler,
    Runnable,
    RunnableLambda,
    StreamEvent,
    adispatch_custom_event,
    dispatch_custom_event,
)
from tests.support import PATIENCE


def collect(items: AsyncIterator[Any]) -> list[Any]:
    async def drain() -> list[Any]:
        return [item async for item in items]

    return asyncio.run(asyncio.wait_for(drain(), PATIENCE))


def events_of(runnable: Runnable[Any, Any], *args: Any, **kw: Any) -> list[StreamEvent]:
    return collect(runnable.astream_events(*args, version="v2", **kw))


def shout(text: str) -> str:
    return text.upper()


async def spell(texts: AsyncIterator[str]) -> AsyncIterator[str]:
    async for text in texts:
        for letter in text:
            yield letter


PAIR = RunnableLambda(shout).with_config(tags=["loud"]) | spell


def test_a_run_emits_start_stream_and_end_events() -> None:
    run_id = uuid4()
    config = {"run_id": run_id, "tags": ["t"], "metadata": {"m": 1}}
    common = {
        "name": "shout",
        "run_id": str(run_id),
        "tags": ["t"],
        "metadata": {"m": 1},
        "parent_ids": [],
    }

    assert events_of(RunnableLambda(shout), "ab", config) == [
        {**common, "event": "on_chain_start", "data": {"input": "ab"}},
        {**common, "event": "on_chain_stream", "data": {"chunk": "AB"}},
        {**common, "event": "on_chain_end", "data": {"output": "AB"}},
    ]


def test_each_step_reports_its_chunks_between_the_root_start_and_end() -> None:
    first, *inner, last = events_of(PAIR, "ab")
    spelled = [event for event in inner if event["name"] == "spell"]

    assert (first["event"], first["name"]) == ("on_chain_start", "RunnableSequence")
    assert (last["event"], last["data"]) == ("on_chain_end", {"output": "AB"})
    assert spelled[0]["event"] == "on_chain_start"
    assert [(event["event"], event["data"]) for event in spelled[1:]] == [
        ("on_chain_stream", {"chunk": "A"}),
        ("on_chain_stream", {"chunk": "B"}),
        ("on_chain_end", {"input": "AB", "output": "AB"}),
    ]
    assert all(event["tags"] == ["seq:step:2"] for event in spelled)


def test_parent_ids_list_the_ancestors_from_the_root_down() -> None:
    async def outer(text: str) -> str:
        return await RunnableLambda(shout).ainvoke(text)

    by_name = {e["name"]: e for e in events_of(RunnableLambda(outer) | spell, "a")}
    root_id = by_name["RunnableSequence"]["run_id"]

    assert by_name["outer"]["parent_ids"] == [root_id]
    assert by_name["shout"]["parent_ids"] == [root_id, by_name["outer"]["run_id"]]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"include_names": ["spell"]}, {"spell"}),
        ({"include_tags": ["loud"]}, {"shout"}),
        ({"include_types": ["chain"]}, {"RunnableSequence", "shout", "spell"}),
        ({"include_types": ["tool"]}, set()),
        ({"include_names": ["spell"], "include_tags": ["loud"]}, {"shout", "spell"}),
        ({"exclude_names": ["spell"]}, {"RunnableSequence", "shout"}),
        ({"exclude_tags": ["loud"]}, {"RunnableSequence", "spell"}),
        ({"exclude_types": ["chain"]}, set()),
        ({"include_names": ["shout", "spell"], "exclude_tags": ["loud"]}, {"spell"}),
    ],
)
def test_events_can_be_filtered(filters: dict[str, Any], names: set[str]) -> None:
    assert {event["name"] for event in events_of(PAIR, "a", **filters)} == names


def test_events_arrive_while_the_run_is_still_going() -> None:
    heard = asyncio.Event()

    async def talk(_: None) -> AsyncIterator[str]:
        yield "hello"
        await heard.wait()
        yield "goodbye"

    async def listen() -> AsyncIterator[str]:
        async for event in RunnableLambda(talk).astream_events(None, version="v2"):
            if event["event"] == "on_chain_stream":
                heard.set()
                yield event["data"]["chunk"]

    assert collect(listen()) == ["hello", "goodbye"]


def test_an_error_in_a_step_is_raised_by_the_event_stream() -> None:
    with pytest.raises(ValueError):
        events_of(PAIR | int, "not a number")


def test_a_custom_event_joins_the_stream_under_the_run_that_sent_it() -> None:
    def sync_step(n: int) -> int:
        dispatch_custom_event("progress", {"done": n})
        return n

    async def async_step(n: int) -> int:
        await adispatch_custom_event("progress", {"done": n})
        return n

    for step in (sync_step, async_step):
        start, custom, *_ = events_of(RunnableLambda(step), 3, {"tags": ["t"]})

        assert (custom["event"], custom["name"]) == ("on_custom_event", "progress")
        assert (custom["data"], custom["tags"]) == ({"done": 3}, ["t"])
        assert custom["run_id"] == start["run_id"]


def test_a_custom_event_reaches_callback_handlers() -> None:
    seen: list[Any] = []
    expected_id = uuid4()

    class Listener(BaseCallbackHandler):
        def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **kwargs: Any) -> None:
            seen.append((name, data, run_id))

    step = RunnableLambda(lambda n, config: dispatch_custom_event("n", n, config=config))
    step.invoke(3, {"callbacks": [Listener()], "run_id": expected_id})

    assert seen == [("n", 3, expected_id)]


def test_a_custom_event_needs_a_surrounding_run() -> None:
    with pytest.raises(RuntimeError):
        dispatch_custom_event("orphan", None)
    with pytest.raises(RuntimeError):
        asyncio.run(adispatch_custom_event("orphan", None))


def test_astream_log_yields_json_patches_that_add_up_to_the_run_state() -> None:
    first, *rest = collect(PAIR.astream_log("ab"))
    operations = [op for patch in rest for op in patch.ops]

    assert [(op["op"], op["path"]) for op in first.ops] == [("replace", "")]
    streamed = [op["value"] for op in operations if op["path"] == "/streamed_output/-"]
    assert streamed == ["A", "B"]
    state = sum(rest, start=first).state
    assert (state["name"], state["final_output"]) == ("RunnableSequence", "AB")
    assert state["streamed_output"] == ["A", "B"]


def test_astream_log_without_diff_yields_states_with_an_entry_per_step() -> None:
    logs = collect((PAIR | shout).astream_log("ab", diff=False))[-1].state["logs"]

    assert set(logs) == {"shout", "spell", "shout:2"}
    assert logs["spell"]["tags"] == ["seq:step:2"]
    assert logs["spell"]["streamed_output"] == ["A", "B"]
    assert logs["spell"]["final_output"] == {"output": "AB"}


def test_astream_log_filters_the_entries_but_not_the_output() -> None:
    state = collect(PAIR.astream_log("ab", diff=False, include_tags=["loud"]))[-1].state

    assert set(state["logs"]) == {"shout"}
    assert state["final_output"] == "AB"

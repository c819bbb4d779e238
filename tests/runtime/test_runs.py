"""Callback handlers see every call as a tree of runs."""

import asyncio
from collections.abc import Iterator
from typing import Any
from uuid import RFC_4122, UUID, uuid4

import pytest

from lcel import (
    AsyncCallbackHandler,
    Runnable,
    RunnableBranch,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    patch_config,
)
from tests.support import Recorder, call, modes

both_invokes = pytest.mark.parametrize("mode", ["invoke", "ainvoke"])


def record(
    runnable: Runnable[Any, Any], value: Any, mode: str = "invoke", **config: Any
) -> Recorder:
    recorder = Recorder()
    result = getattr(runnable, mode)(value, {**config, "callbacks": [recorder]})
    if mode == "ainvoke":
        asyncio.run(result)
    elif mode == "stream":
        list(result)
    return recorder


def increment(n: int) -> int:
    return n + 1


def invert(n: int) -> float:
    return 1 / n


PAIR = RunnableLambda(increment) | invert


@both_invokes
def test_a_sequence_is_a_root_run_around_one_child_per_step(mode: str) -> None:
    seen = record(PAIR, 1, mode)

    assert seen.log == [
        "start RunnableSequence",
        "start increment",
        "end increment",
        "start invert",
        "end invert",
        "end RunnableSequence",
    ]
    assert seen.children == [("increment", ["seq:step:1"]), ("invert", ["seq:step:2"])]
    assert [(run.inputs, run.outputs) for run in seen.runs.values()] == [
        (1, 0.5),
        (1, 2),
        (2, 0.5),
    ]


@pytest.mark.parametrize("mode", ["invoke", "ainvoke", "stream"])
def test_parallel_children_are_tagged_with_their_key(mode: str) -> None:
    seen = record(RunnableParallel(up=increment, over=invert), 4, mode)

    assert sorted(seen.children) == [
        ("increment", ["map:key:up"]),
        ("invert", ["map:key:over"]),
    ]
    assert seen.root.outputs == {"up": 5, "over": 0.25}


@both_invokes
def test_branch_children_are_tagged_as_conditions_and_branches(mode: str) -> None:
    branch = RunnableBranch((lambda n: n > 9, str), (lambda n: n > 0, invert), abs)

    def tags(value: int) -> list[str]:
        return [tag for _, (tag,) in record(branch, value, mode).children]

    assert tags(10) == ["condition:1", "branch:1"]
    assert tags(1) == ["condition:1", "condition:2", "branch:2"]
    assert tags(0) == ["condition:1", "condition:2", "branch:default"]


@both_invokes
def test_each_attempt_is_a_child_run_tagged_from_the_second_on(mode: str) -> None:
    divisors = [1, 0, 0]

    def flaky(n: int) -> float:
        return n / divisors.pop()

    retrying = RunnableLambda(flaky).with_retry(wait_exponential_jitter=False)

    assert record(retrying, 1, mode).children == [
        ("flaky", []),
        ("flaky", ["retry:attempt:2"]),
        ("flaky", ["retry:attempt:3"]),
    ]


def test_a_handled_failure_is_reported_for_the_primary_only() -> None:
    guarded = RunnableLambda(invert).with_fallbacks([RunnableLambda(increment)])

    assert record(guarded, 0).log == [
        "start RunnableWithFallbacks",
        "start invert",
        "error invert",
        "start increment",
        "end increment",
        "end RunnableWithFallbacks",
    ]


def test_an_error_is_reported_for_the_step_and_then_for_its_parent() -> None:
    seen = Recorder()

    with pytest.raises(ZeroDivisionError) as caught:
        PAIR.invoke(-1, {"callbacks": [seen]})

    assert seen.log[-3:] == ["start invert", "error invert", "error RunnableSequence"]
    assert seen.root.error is caught.value


@pytest.mark.parametrize("mode", ["invoke", "ainvoke", "stream"])
def test_name_and_id_go_to_the_root_but_tags_and_metadata_to_all(mode: str) -> None:
    run_id = uuid4()

    seen = record(PAIR, 1, mode, run_name="job", run_id=run_id, tags=["live"], metadata={"m": 1})

    assert (seen.root.name, seen.root.id, seen.root.tags) == ("job", run_id, ["live"])
    assert seen.children == [
        ("increment", ["live", "seq:step:1"]),
        ("invert", ["live", "seq:step:2"]),
    ]
    assert [run.metadata for run in seen.runs.values()] == [{"m": 1}] * 3


def test_a_batch_makes_one_tree_per_input() -> None:
    seen = record(PAIR, [1, 3], "batch")

    assert {
        root.inputs: [child.outputs for child in seen.under(root)] for root in seen.under(None)
    } == {1: [2, 0.5], 3: [4, 0.25]}


@both_invokes
def test_a_call_made_inside_a_step_is_its_child_without_its_step_tag(mode: str) -> None:
    def outer(n: int) -> int:
        return RunnableLambda(increment).invoke(n)

    seen = record(RunnableLambda(outer) | invert, 1, mode)

    (nested,) = seen.under(seen.under(seen.root)[0])
    assert (nested.name, nested.tags) == ("increment", [])


def test_a_run_manager_parameter_names_the_run_and_makes_tagged_children() -> None:
    def outer(n: int, run_manager: Any, config: RunnableConfig) -> UUID:
        child = patch_config(config, callbacks=run_manager.get_child("by-hand"))
        RunnableLambda(increment).invoke(n, child)
        return run_manager.run_id

    seen = record(RunnableLambda(outer), 1, run_name="job")

    assert seen.root.outputs == seen.root.id
    assert seen.children == [("increment", ["by-hand"])]


def test_a_binding_adds_no_run_and_its_handlers_see_only_its_own_step() -> None:
    local = Recorder()
    step = RunnableLambda(increment).with_config(run_name="bump", callbacks=[local])

    seen = record(step | invert, 1)

    assert [name for name, _ in seen.children] == ["bump", "invert"]
    assert len(seen.runs) == 3
    assert local.log == ["start bump", "end bump"]


def test_a_streamed_run_ends_with_its_chunks_added_up_on_both_sides() -> None:
    def upper(chunks: Iterator[str]) -> Iterator[str]:
        for chunk in chunks:
            yield chunk.upper()

    seen = Recorder()
    stream = RunnableGenerator(upper).transform(iter("abc"), {"callbacks": [seen]})

    assert (next(stream), seen.log) == ("A", ["start upper"])
    assert list(stream) == ["B", "C"]
    assert (seen.root.final_inputs, seen.root.outputs) == ("abc", "ABC")


def test_a_streamed_run_whose_chunks_cannot_be_added_ends_with_the_last() -> None:
    def progress(_: Iterator[Any]) -> Iterator[dict[str, int]]:
        yield {"started": 1}
        yield {"finished": 1}

    seen = record(RunnableGenerator(progress), None, "stream")

    assert seen.root.outputs == {"finished": 1}


def test_an_async_handler_is_awaited_and_needs_only_the_methods_it_uses() -> None:
    outputs_seen: list[Any] = []

    class Ends(AsyncCallbackHandler):
        async def on_chain_end(self, outputs: Any, **kwargs: Any) -> None:
            await asyncio.sleep(0)
            outputs_seen.append(outputs)

    asyncio.run(PAIR.ainvoke(1, {"callbacks": [Ends()]}))

    assert outputs_seen == [2, 0.5, 0.5]


def test_run_ids_are_random_uuids():
    RunnableLambda(abs).batch(range(200), {"callbacks": [recorder := Recorder()]})
    ids = [*recorder.runs]
    assert {(each.version, each.variant) for each in ids} == {(4, RFC_4122)}
    varying = [bit for bit in range(128) if len({each.int >> bit & 1 for each in ids}) == 2]
    assert len(varying) == 122


def test_a_handler_needs_no_base_class():
    class Bare:
        def on_chain_start(self, serialized, inputs, **_):
            seen.append(inputs)

        on_chain_end = staticmethod(lambda output, **_: seen.append(output))

    seen = []
    RunnableLambda(abs).invoke(-1, {"callbacks": [Bare()]})
    assert seen == [-1, 1]


def test_each_handler_taps_the_stream_that_the_last_one_left():
    class Tapping(Recorder):
        def tap_output_iter(self, run_id, chunks):
            return (f"<{chunk}>" for chunk in chunks)

    assert list(RunnableLambda(str).stream(1, {"callbacks": [Tapping(), Tapping()]})) == ["<<1>>"]


@pytest.mark.parametrize("error", [KeyError, NotImplementedError])
def test_a_handlers_error_is_logged(error, caplog):
    class Failing:
        def on_chain_start(self, *_, **__):
            raise error

        def on_chain_end(self, *_, **__): ...

    assert RunnableLambda(abs).invoke(-1, {"callbacks": [Failing()]}) == 1
    assert [record.exc_info[0] for record in caplog.records] == [error]


@modes("invoke", "ainvoke", "stream", "astream")
def test_a_run_name_stops_at_the_outermost_step_though_no_handler_hears_that(mode):
    inner = RunnableLambda(abs).with_config(callbacks=[recorder := Recorder()])
    call(RunnableLambda(int) | inner, mode, "1", {"run_name": "outer"})
    assert recorder.root.name == "abs"

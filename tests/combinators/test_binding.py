"""`RunnableBinding`: keywords, config and types attached ahead of the call."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

import pytest

from lcel import (
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableLambda,
    aadd,
)
from lcel.laws.steps import Flaky
from tests.support import Recorder, retrying


class Echo(Runnable[Any, Any]):
    """Answers with the config and the keywords it was called with."""

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return {"config": config, "kwargs": kwargs}


def label(item: str, prefix: str = "item", separator: str = ": ") -> str:
    return prefix + separator + item


async def just(value: Any) -> AsyncIterator[Any]:
    yield value


def test_bind_supplies_keywords_and_leaves_the_original_alone() -> None:
    plain = RunnableLambda(label)

    bound = plain.bind(prefix="fruit")

    assert bound.invoke("fig") == "fruit: fig"
    assert bound.invoke("fig", prefix="tree") == "tree: fig"
    assert plain.invoke("fig") == "item: fig"


def test_binding_again_merges_keywords_around_the_same_runnable() -> None:
    plain = RunnableLambda(label)
    once = plain.bind(prefix="a", separator="-")

    twice = once.bind(prefix="b")

    assert twice.bound is plain
    assert twice.kwargs == {"prefix": "b", "separator": "-"}
    assert (once.invoke("x"), twice.invoke("x")) == ("a-x", "b-x")


@pytest.mark.parametrize(
    "call",
    [
        lambda r, **kw: r.invoke(input={}, **kw),
        lambda r, **kw: r.batch([{}, {}], **kw)[1],
        lambda r, **kw: next(r.batch_as_completed([{}], **kw))[1],
        lambda r, **kw: next(r.stream({}, **kw)),
        lambda r, **kw: next(r.transform(iter([{}]), **kw)),
        lambda r, **kw: asyncio.run(r.ainvoke({}, **kw)),
        lambda r, **kw: asyncio.run(r.abatch([{}, {}], **kw))[1],
        lambda r, **kw: asyncio.run(aadd(r.astream({}, **kw))),
        lambda r, **kw: asyncio.run(aadd(r.atransform(just({}), **kw))),
    ],
    ids=[
        "invoke",
        "batch",
        "batch_as_completed",
        "stream",
        "transform",
        "ainvoke",
        "abatch",
        "astream",
        "atransform",
    ],
)
def test_bound_and_call_time_settings_are_merged(call: Callable[..., Any]) -> None:
    config = RunnableConfig(configurable={"region": "north"})
    direct = RunnableBinding(bound=Echo(), config=config, kwargs={"a": 1, "b": 2})
    fluent = Echo().bind(a=1, b=2).with_config(config=config)

    for binding in (direct, fluent):
        seen = call(binding, config={"configurable": {"shelf": "top"}}, c=3)

        assert seen["kwargs"] == {"a": 1, "b": 2, "c": 3}
        assert seen["config"]["configurable"] == {"region": "north", "shelf": "top"}


def test_with_config_takes_a_dict_or_keywords_and_the_call_wins() -> None:
    binding = Echo().with_config(
        {"tags": ["bound"], "metadata": {"a": 1, "b": 1}}, max_concurrency=3
    )

    config = binding.invoke(None, {"tags": ["call"], "metadata": {"b": 2}})["config"]

    assert config["tags"] == ["bound", "call"]
    assert config["metadata"] == {"a": 1, "b": 2}
    assert config["max_concurrency"] == 3
    assert binding.invoke(None)["config"]["tags"] == ["bound"]


def test_a_bound_config_applies_to_its_own_step_only() -> None:
    def note_tags(seen: list[Any], config: RunnableConfig) -> list[Any]:
        return [*seen, config["tags"]]

    pipeline = RunnableLambda(note_tags).with_config(tags=["mine"]) | note_tags

    assert pipeline.invoke([], {"tags": ["all"]}) == [["all", "mine"], ["all"]]


def test_config_factories_see_the_merged_config_and_add_to_it_on_each_call() -> None:
    def summarise(config: RunnableConfig) -> RunnableConfig:
        return {"metadata": {"summary": "+".join(config["tags"])}}

    binding = RunnableBinding(bound=Echo(), config={"tags": ["a"]}, config_factories=[summarise])

    for tag in ("b", "c"):
        config = binding.invoke(None, {"tags": [tag]})["config"]
        assert config["metadata"] == {"summary": f"a+{tag}"}
        assert config["tags"] == ["a", tag]


def test_with_types_changes_the_declared_types_but_not_the_behaviour() -> None:
    plain = RunnableLambda(label)
    direct = RunnableBinding(bound=plain, custom_input_type=bytes, custom_output_type=int)

    for typed in (direct, plain.with_types(input_type=bytes, output_type=int)):
        assert (typed.InputType, typed.OutputType) == (bytes, int)
        assert typed.invoke("fig") == "item: fig"
    assert plain.with_types(input_type=bytes).OutputType is str
    assert (plain.InputType, plain.OutputType) == (str, str)


def test_each_decorating_method_wraps_the_runnable_in_a_new_binding() -> None:
    plain = RunnableLambda(label)

    for binding in [
        plain.bind(prefix="x"),
        plain.with_config(tags=["t"]),
        plain.with_types(input_type=str),
        plain.with_listeners(),
        plain.with_alisteners(),
    ]:
        assert isinstance(binding, RunnableBinding)
        assert binding.bound is plain
    assert plain.with_config(run_name="n").config == {"run_name": "n"}
    assert RunnableBinding(bound=plain).invoke("fig") == "item: fig"


def test_a_retry_goes_inside_a_binding_and_around_another_retry():
    step = Flaky({"x": 2}).with_config(run_name="all")
    nested = retrying(retrying(step, stop_after_attempt=2), stop_after_attempt=2)
    nested.invoke("x", {"callbacks": [seen := Recorder()]})
    assert [run.name for run in seen.runs.values()].count("all") == 1
    assert (seen.root.name, seen.root.outputs) == ("all", "x")


def test_a_binding_prints_as_the_code_that_makes_it():
    step = RunnableLambda(abs)
    assert repr(step.bind(n=1)) == "RunnableLambda(abs).bind(n=1)"
    assert repr(step.with_config(tags=["t"])) == "RunnableLambda(abs).with_config(tags=['t'])"
    for options in [{}, {"name": "n", "kwargs": {"n": 1}}, {"config_factories": [dict]}]:
        assert repr(RunnableBinding(bound=step, **options)).startswith("RunnableBinding(")


def test_a_wrapper_lends_only_public_attributes():
    step = Flaky({})
    step._private = 1
    assert step.bind().calls == []
    assert not hasattr(step.bind(), "_private")


def test_a_binding_keeps_its_own_copy_of_the_config_without_the_keys_that_are_none():
    given = {"tags": ["a"], "run_name": None, "user": "u"}
    step = Echo().with_config(given)
    given["tags"].append("b")
    assert step.config == {"tags": ["a"], "user": "u", "configurable": {"user": "u"}}

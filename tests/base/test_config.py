"""`RunnableConfig`: defaults, patching, merging and inheritance by nested calls."""

import asyncio
import threading
import uuid
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import pytest

from lcel import (
    BaseCallbackHandler,
    Runnable,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    ensure_config,
    get_config_list,
    merge_configs,
    patch_config,
    run_in_executor,
)

request_id: ContextVar[str] = ContextVar("request_id", default="unset")


def read_config(_: Any, config: RunnableConfig) -> RunnableConfig:
    return config


def test_a_config_is_a_plain_dict_whose_keys_are_all_optional() -> None:
    assert RunnableConfig(tags=["a"]) == {"tags": ["a"]}
    assert RunnableConfig.__required_keys__ == set()
    assert RunnableConfig.__optional_keys__ >= {
        "tags",
        "metadata",
        "callbacks",
        "run_name",
        "max_concurrency",
        "recursion_limit",
        "configurable",
        "run_id",
    }


def test_ensure_config_fills_in_defaults_for_missing_and_none_values() -> None:
    defaults = {
        "tags": [],
        "metadata": {},
        "callbacks": None,
        "recursion_limit": 25,
        "configurable": {},
    }

    assert ensure_config() == defaults
    assert ensure_config({"tags": None, "run_id": None}) == defaults
    assert ensure_config({"run_name": "job"}) == {**defaults, "run_name": "job"}


def test_ensure_config_copies_containers_and_files_unknown_keys() -> None:
    given = {"tags": ["a"], "metadata": {"m": 1}, "configurable": {"c": 1}, "user": 7}

    ensured = ensure_config(given)

    assert ensured["configurable"] == {"c": 1, "user": 7}
    assert "user" not in ensured
    assert given["configurable"] == {"c": 1}
    for key in ("tags", "metadata"):
        assert ensured[key] == given[key]
        assert ensured[key] is not given[key]


def test_patch_config_returns_a_changed_copy() -> None:
    original = RunnableConfig(tags=["a"], configurable={"x": 1, "y": 1})

    patched = patch_config(
        original,
        recursion_limit=3,
        max_concurrency=2,
        run_name="patched",
        configurable={"y": 2},
    )

    assert patched["tags"] == ["a"]
    assert patched["configurable"] == {"x": 1, "y": 2}
    assert (patched["recursion_limit"], patched["max_concurrency"]) == (3, 2)
    assert patched["run_name"] == "patched"
    assert original == {"tags": ["a"], "configurable": {"x": 1, "y": 1}}


def test_merge_configs_has_a_rule_for_each_key() -> None:
    first, second, run_id = BaseCallbackHandler(), BaseCallbackHandler(), uuid.uuid4()

    merged = merge_configs(
        {
            "tags": ["c", "a"],
            "metadata": {"kept": 1, "nested": {"x": 1}},
            "configurable": {"kept": 1, "changed": 1},
            "callbacks": [first],
            "run_name": "earlier",
            "run_id": uuid.uuid4(),
            "max_concurrency": 4,
        },
        None,
        {
            "tags": ["b", "a"],
            "metadata": {"nested": {"y": 2}},
            "configurable": {"changed": 2},
            "callbacks": [second],
            "run_name": "later",
            "run_id": run_id,
        },
    )

    assert merged["tags"] == ["a", "b", "c"]
    assert merged["metadata"] == {"kept": 1, "nested": {"y": 2}}
    assert merged["configurable"] == {"kept": 1, "changed": 2}
    assert merged["callbacks"] == [first, second]
    assert (merged["run_name"], merged["run_id"]) == ("later", run_id)
    assert merged["max_concurrency"] == 4


@pytest.mark.parametrize(("later", "merged"), [(9, 9), (25, 5), (99, 99)])
def test_only_a_non_default_recursion_limit_overrides(later: int, merged: int) -> None:
    config = merge_configs({"recursion_limit": 5}, {"recursion_limit": later})

    assert config["recursion_limit"] == merged


def test_get_config_list_gives_one_full_config_per_input() -> None:
    shared = get_config_list({"tags": ["a"]}, 2)
    separate = get_config_list([{"tags": ["a"]}, {}], 2)

    assert [config["tags"] for config in shared] == [["a"], ["a"]]
    assert [config["tags"] for config in separate] == [["a"], []]
    with pytest.raises(ValueError):
        get_config_list([{}], 2)


def test_a_config_parameter_receives_everything_but_the_run_identity() -> None:
    given = RunnableConfig(
        tags=["live", "blue"],
        metadata={"customer": "c-7"},
        max_concurrency=5,
        configurable={"size": 3},
        run_name="checkout",
        run_id=uuid.uuid4(),
    )
    snapshot = dict(given)

    seen = (RunnableLambda(str) | read_config).invoke(None, given)

    assert sorted(seen["tags"]) == ["blue", "live"]
    assert seen["metadata"]["customer"] == "c-7"
    assert (seen["max_concurrency"], seen["recursion_limit"]) == (5, 25)
    assert seen["configurable"] == {"size": 3}
    assert seen.get("run_name") is None
    assert seen.get("run_id") is None
    assert given == snapshot


@pytest.mark.parametrize(
    "call",
    [
        lambda r, config: r.invoke(0, config),
        lambda r, config: r.batch([0, 1], config)[1],
        lambda r, config: list(r.stream(0, config)).pop(),
        lambda r, config: RunnableParallel(a=r, b=r).invoke(0, config)["b"],
        lambda r, config: asyncio.run(r.ainvoke(0, config)),
        lambda r, config: asyncio.run(r.abatch([0, 1], config))[1],
    ],
    ids=["invoke", "batch", "stream", "parallel", "ainvoke", "abatch"],
)
def test_nested_calls_inherit_the_config_and_the_callers_context_variables(
    call: Callable[[Runnable[Any, Any], RunnableConfig], Any],
) -> None:
    def outer(value: int) -> tuple[RunnableConfig, str]:
        return RunnableLambda(read_config).invoke(value), request_id.get()

    token = request_id.set("r-1")
    try:
        seen, request = call(RunnableLambda(outer), {"tags": ["live"], "configurable": {"size": 3}})
    finally:
        request_id.reset(token)

    assert (seen["tags"], seen["configurable"]) == (["live"], {"size": 3})
    assert request == "r-1"
    assert ensure_config()["tags"] == []


def test_tasks_started_by_a_step_inherit_the_config_of_their_own_call() -> None:
    async def outer(value: int) -> list[str]:
        await asyncio.sleep(0)
        seen = await asyncio.create_task(RunnableLambda(read_config).ainvoke(value))
        return seen["tags"]

    job = RunnableLambda(outer).abatch([0, 1], [{"tags": ["a"]}, {"tags": ["b"]}])

    assert asyncio.run(job) == [["a"], ["b"]]


def test_an_explicit_key_replaces_the_inherited_one() -> None:
    def outer(value: int) -> RunnableConfig:
        return RunnableLambda(read_config).invoke(value, {"tags": ["inner"]})

    seen = RunnableLambda(outer).invoke(0, {"tags": ["outer"], "metadata": {"m": 1}})

    assert (seen["tags"], seen["metadata"]) == (["inner"], {"m": 1})


def test_a_generator_sees_its_config_without_leaking_it_to_the_consumer() -> None:
    def tags(_: Iterator[Any]) -> Iterator[list[str]]:
        yield ensure_config()["tags"]
        yield ensure_config()["tags"]

    stream = RunnableGenerator(tags).stream(None, {"tags": ["inside"]})

    assert [(c, ensure_config()["tags"]) for c in stream] == [(["inside"], [])] * 2


def test_run_in_executor_uses_another_thread_and_carries_the_context() -> None:
    def work(a: int, *, b: int) -> tuple[int, str, int]:
        return a + b, request_id.get(), threading.get_ident()

    async def main() -> tuple[int, str, int]:
        request_id.set("r-2")
        return await run_in_executor(None, work, 1, b=2)

    total, request, thread = asyncio.run(main())

    assert (total, request) == (3, "r-2")
    assert thread != threading.get_ident()


def test_stop_iteration_in_a_worker_thread_becomes_a_runtime_error() -> None:
    for job in (
        lambda: run_in_executor(None, next, iter([])),
        lambda: RunnableLambda(lambda items: next(items)).ainvoke(iter([])),
    ):
        with pytest.raises(RuntimeError):
            asyncio.run(asyncio.wait_for(job(), 5))


def test_new_callbacks_drop_the_run_identity_and_other_patches_keep_it():
    config = {"run_name": "job", "run_id": uuid.uuid4()}
    assert patch_config(config, recursion_limit=0).items() >= config.items()
    assert patch_config(config, callbacks=[]).keys().isdisjoint(config)


@pytest.mark.parametrize("length", [2, 3, 5])
def test_a_shared_run_id_goes_to_the_first_input_alone(length):
    config = {"run_id": uuid.uuid4(), "metadata": {"m": 1}, "tags": ["t"]}
    with pytest.warns(RuntimeWarning, match="only the first") as warned:
        first, *rest = get_config_list(config, length)
    assert len(warned) == 1
    assert [first] == get_config_list(config, 1) == [ensure_config(config)]
    assert rest == [ensure_config({**config, "run_id": None})] * (length - 1)


@pytest.mark.parametrize(("configs", "length"), [([{}], 2), ([{}] * 3, 2), (None, -1)])
def test_configs_must_match_the_number_of_inputs(configs, length):
    with pytest.raises(ValueError, match="inputs"):
        get_config_list(configs, length)
    assert len(get_config_list([{}] * 1000, 1000)) == 1000
    assert get_config_list({"run_id": uuid.uuid4()}, 0) == []


@pytest.mark.parametrize(
    "config",
    [
        {"tags": "a"},
        {"metadata": ["a"]},
        {"callbacks": BaseCallbackHandler()},
        {"callbacks": [BaseCallbackHandler]},
        {"callbacks": [print]},
        {"max_concurrency": 0},
        {"max_concurrency": 1.5},
        {"recursion_limit": -1},
        {"executor": "processes"},
    ],
)
def test_a_bad_value_is_refused_under_its_key(config):
    with pytest.raises((TypeError, ValueError), match=f"Got .*{next(iter(config))}"):
        ensure_config(config)


def test_with_config_keeps_any_key():
    assert RunnableLambda(read_config).with_config(colour="red").config["colour"] == "red"


def test_steps_find_any_other_key_in_configurable():
    step = RunnableLambda(read_config).with_config(colour="red")
    assert step.invoke(0)["configurable"] == {"colour": "red"}


def test_only_the_model_and_the_namespace_are_copied_into_metadata():
    given = {"configurable": {"model": "tiny", "checkpoint_ns": "a", "user": "ada"}}
    assert ensure_config(given)["metadata"] == {"model": "tiny", "checkpoint_ns": "a"}
    own = {"model": "mine"}
    assert ensure_config(given | {"metadata": own})["metadata"]["model"] == "mine"
    assert own == {"model": "mine"}


def test_a_later_setting_beats_a_key_that_with_config_kept():
    step = RunnableLambda(lambda _, config: config["configurable"]).with_config(colour="red")
    assert step.with_config(configurable={"colour": "blue"}).invoke(0) == {"colour": "blue"}

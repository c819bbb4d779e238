"""Laws of configs: merging is a monoid, and every step inherits."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any
from uuid import uuid4
from warnings import catch_warnings

from hypothesis import strategies as st

from lcel import (
    ConfigurableField,
    ConfigurableFieldSingleOption,
    Runnable,
    RunnableBinding,
    RunnableConfig,
    RunnableLambda,
    RunnablePassthrough,
    ensure_config,
    get_config_list,
    merge_configs,
    patch_config,
)
from lcel.laws import reference, steps
from lcel.laws.base import agree, law
from lcel.laws.calls import Seen, behave_alike, outcome, see
from lcel.laws.probe import Probe
from lcel.laws.strategies import chunk_streams, configs, entered_by_lcel, modes, pipelines, texts

_READER = RunnableLambda(steps.sign, steps.asign)


def _snapshot(config: Mapping[str, object]) -> dict[str, object]:
    return {key: copy(value) for key, value in config.items()}


@law(a=configs(), b=configs(), c=configs())
def merge_associates(a: RunnableConfig, b: RunnableConfig, c: RunnableConfig) -> None:
    """`merge(merge(a, b), c)` = `merge(a, merge(b, c))` = `merge(a, b, c)`."""
    agree(merge_configs(merge_configs(a, b), c), merge_configs(a, merge_configs(b, c)))
    agree(merge_configs(merge_configs(a, b), c), merge_configs(a, b, c))


@law(a=configs())
def empty_config_is_identity(a: RunnableConfig) -> None:
    """`merge(a, {})` = `merge({}, a)` = `a`, with its tags sorted and distinct."""
    normal = {**a, "tags": sorted(set(a["tags"]))} if "tags" in a else a
    agree(merge_configs(a, {}), normal)
    agree(merge_configs({}, a), normal)
    agree(merge_configs(None, a, None), normal)


@law(a=configs(), b=configs())
def merging_twice_changes_nothing(a: RunnableConfig, b: RunnableConfig) -> None:
    """`merge(a, b, b)` = `merge(a, a, b)` = `merge(a, b)`."""
    agree(merge_configs(a, b, b), merge_configs(a, b))
    agree(merge_configs(a, a, b), merge_configs(a, b))


@law(a=configs(), b=configs())
def merge_copies(a: RunnableConfig, b: RunnableConfig) -> None:
    """Neither merging nor changing the result changes an argument."""
    before = _snapshot(a), _snapshot(b)
    for value in merge_configs(a, b).values():
        if isinstance(value, list | dict):
            value.clear()
    agree((a, b), before)


@law(a=configs(), b=configs())
def collections_unite(a: RunnableConfig, b: RunnableConfig) -> None:
    """Tags unite, sorted. In `metadata` and `configurable` keys unite, and the later value wins."""
    merged: Mapping[str, Any] = merge_configs(a, b)
    for key, expected in reference.merge(a, b).items():
        agree(merged.get(key) or None, expected or None, key)


@law(a=configs(), b=configs())
def handlers_unite(a: Any, b: Any) -> None:
    """Handlers unite in order, and each appears once."""
    both = dict.fromkeys([*a.get("callbacks", ()), *b.get("callbacks", ())])
    agree(merge_configs(a, b).get("callbacks") or [], list(both))


@law(a=configs(), b=configs())
def later_setting_wins(a: RunnableConfig, b: RunnableConfig) -> None:
    """Any other key takes the later value, but a `recursion_limit` of 25 counts as not set."""
    merged = merge_configs(a, b)
    for key in ("run_name", "max_concurrency"):
        agree(merged.get(key), b.get(key, a.get(key)), key)
    earlier = a.get("recursion_limit", 25)
    later = b.get("recursion_limit", 25)
    agree(merged.get("recursion_limit", 25), earlier if later == 25 else later)


@law(a=configs())
def ensure_is_idempotent(a: RunnableConfig) -> None:
    """`ensure_config(a)` is `a` with the defaults filled in, so doing it twice adds nothing."""
    defaults = {"tags": [], "metadata": {}, "configurable": {}, "recursion_limit": 25}
    agree(ensure_config(a), {"callbacks": None, **defaults, **a})
    agree(ensure_config(ensure_config(a)), ensure_config(a))


@law(a=configs(), user=texts(), mode=modes(), x=texts())
def unknown_keys_are_configurable(a: Any, user: str, mode: str, x: str) -> None:
    """A key that no config has, as in `{"user": u}`, = `{"configurable": {"user": u}}`."""
    short: Any = {"user": user}
    long = merge_configs(a, {"configurable": short})
    agree(merge_configs(a | short), long)
    behave_alike(_READER.with_config(a).with_config(short), _READER.with_config(long), mode, x)
    twice: Any = _READER.with_config(short).with_config(configurable={"user": x})
    agree(twice.config["user"], x, "where a binding shows it")


@law(key=st.sampled_from(["model", "checkpoint_ns", "user"]), x=texts())
def model_shows_in_metadata(key: str, x: str) -> None:
    """Text under "model" or "checkpoint_ns" in `configurable` is a default for that metadata."""
    config: RunnableConfig = {"configurable": {key: x}}
    agree(ensure_config(config)["metadata"], {} if key == "user" else {key: x})
    agree(ensure_config(config | {"metadata": {key: 0}})["metadata"], {key: 0})
    agree(ensure_config({"configurable": {key: [x]}})["metadata"], {})


@law(a=configs(), b=configs())
def patching_replaces(a: RunnableConfig, b: Any) -> None:
    """`patch_config` replaces keys and extends `configurable`. New handlers drop `run_name`."""
    changes = {key: b[key] for key in b.keys() - {"tags", "metadata"}}
    expected = {
        **ensure_config(a),
        **changes,
        "configurable": reference.merge(a, b)["configurable"],
    }
    if "callbacks" in b and "run_name" not in b:
        expected.pop("run_name", None)
    agree(patch_config(a, **changes), expected)


@law(a=configs(), count=st.integers(0, 4))
def one_config_serves_each_input(a: RunnableConfig, count: int) -> None:
    """`get_config_list(a, n)` = `[ensure_config(a)] * n`. A list must have one for each input."""
    agree(get_config_list(a, count), [ensure_config(a)] * count)
    agree(Seen(lambda: get_config_list([a] * 2, count)).error is None, count == 2)
    with catch_warnings(action="ignore"):
        named = get_config_list({**a, "run_id": uuid4()}, count)
    agree([each for each in named if "run_id" not in each], [ensure_config(a)] * (count - 1))


@law(a=configs(), b=configs(), mode=modes(), x=texts())
def factories_come_last(a: RunnableConfig, b: RunnableConfig, mode: str, x: str) -> None:
    """A binding whose config factory gives `b`, called with `a`, runs with `merge(a, b)`."""
    step: Runnable = RunnableBinding(bound=_READER, config_factories=[lambda _: b])
    agree(outcome(step, mode, x, a), outcome(_READER, mode, x, merge_configs(a, b)))


@law(step=pipelines(), bound=configs(), given=configs(), mode=modes(), x=texts())
def call_beats_binding(
    step: Runnable, bound: RunnableConfig, given: RunnableConfig, mode: str, x: str
) -> None:
    """`step.with_config(a).invoke(x, b)` = `step.invoke(x, merge(a, b))`."""
    step |= _READER
    expected = see(step, mode, [x], merge_configs(bound, given))
    agree(see(step.with_config(bound), mode, [x], given), expected)


@law(step=pipelines(), inner=configs(), outer=configs(), mode=modes(), x=texts())
def outer_binding_beats_inner(
    step: Runnable, inner: RunnableConfig, outer: RunnableConfig, mode: str, x: str
) -> None:
    """`step.with_config(a).with_config(b)` = `step.with_config(merge(a, b))`, at any distance."""
    step |= _READER
    both = step.with_config(merge_configs(inner, outer))
    behave_alike(step.with_config(inner).with_config(outer), both, mode, x)
    behave_alike((steps.same | step.with_config(inner)).with_config(outer), both, mode, x)


@law(step=pipelines(), config=configs(), mode=modes(), x=texts())
def binding_stays_inside(step: Runnable, config: RunnableConfig, mode: str, x: str) -> None:
    """In `a.with_config(c) | b`, `b` sees nothing of `c`, and nor does the caller afterwards."""
    before = ensure_config()
    with Probe().watching() as watcher:
        seen = see(step.with_config(config) | _READER, mode, [x])
    if seen.error is None:
        agree([*map(reference.merge, watcher.configs[-1])], [reference.merge({})] * 2)
    agree(ensure_config(), before)


@law(step=entered_by_lcel("anywhere"), config=configs(), mode=modes(), pieces=chunk_streams())
def nested_calls_inherit(
    step: Runnable, config: RunnableConfig, mode: str, pieces: list[str]
) -> None:
    """Inside any step of a pipeline, on any thread or task, a call inherits that step's config."""
    with Probe().watching() as watcher:
        see(step, mode, pieces, config)
    for own, inherited in watcher.configs:
        agree(reference.merge(inherited), reference.merge(own))


@law(outer=configs(), bound=configs(), mode=modes(), x=texts())
def binding_beats_inherited(
    outer: RunnableConfig, bound: RunnableConfig, mode: str, x: str
) -> None:
    """Called inside a step whose config is `a`, `step.with_config(b)` runs with `merge(a, b)`."""
    caller = RunnableLambda(lambda x: _READER.with_config(bound).invoke(x))
    agree(outcome(caller, mode, x, outer), outcome(_READER, mode, x, merge_configs(outer, bound)))


@law(step=pipelines("anywhere"), config=configs(), mode=modes(), pieces=chunk_streams())
def calls_leave_config_alone(
    step: Runnable, config: RunnableConfig, mode: str, pieces: list[str]
) -> None:
    """No call changes the config that it was given, whatever its steps do to theirs."""

    def meddle(x: str, config: RunnableConfig) -> str:
        config["tags"].append("meddled")
        config["metadata"]["key"] = config["configurable"]["user"] = "meddled"
        return x

    before = _snapshot(config)
    see(meddle | step, mode, pieces, config)
    agree(config, before)


@law(ending=texts(), other=texts(), prefixed=st.booleans(), mode=modes(), x=texts())
def configuring_is_rebuilding(ending: str, other: str, prefixed: bool, mode: str, x: str) -> None:
    """A configured field or alternative = the step built so. `prefix_keys` gives each its own."""
    field = steps.Append().configurable_fields(ending=ConfigurableField("ending"))
    step = (RunnablePassthrough() | steps.same).configurable_alternatives(
        ConfigurableField("which"), prefix_keys=prefixed, other=field
    )
    settings = {"which": "other", "ending": ending, "which==other/ending": other}
    expected = steps.Append(ending=other if prefixed else ending)
    agree(outcome(step, mode, x, {"configurable": settings}), outcome(expected, mode, x))
    agree(type(see(step, mode, [x], {"configurable": {"which": "unknown"}}).error), ValueError)


@law(name=st.sampled_from([None, "p", "q"]), mode=modes(), x=texts())
def options_are_chosen_by_name(name: str | None, mode: str, x: str) -> None:
    """A field with options takes the one that the call names, or else its default."""
    options = {"p": "1", "q": "2"}
    step = steps.Append().configurable_fields(refuses=ConfigurableField("refuses"))
    step = step.configurable_fields(ending=ConfigurableFieldSingleOption("ending", options, "p"))
    settings = {"refuses": "a"} | ({"ending": name} if name else {})
    built = steps.Append(ending=options[name or "p"], refuses="a")
    agree(outcome(step, mode, x, {"configurable": settings}), outcome(built, mode, x))

"""The config of a call, and its algebra: checking, inheriting, merging and patching."""

from __future__ import annotations

import operator
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextvars import ContextVar
from functools import cached_property, reduce
from typing import Any, Final, TypeAlias, cast
from uuid import UUID

from typing_extensions import TypedDict

from lcel.base.callbacks import AnyManager, CallbackManager, Handler, as_manager, distinct
from lcel.base.frozen import ReadOnlyDict
from lcel.base.interop import export_manager, import_manager

DEFAULT_RECURSION_LIMIT: Final = 25


class _Unset(int):
    """The default limit in a full config. If that config comes back, nobody has chosen it."""


class _Chosen(int):
    """A limit that someone has set, and that LangChain's own default must not be taken for."""


class RunnableConfig(TypedDict, total=False):
    """Settings for one call. Every step, and every call made inside a step, inherits them."""

    tags: list[str]
    metadata: dict[str, Any]
    callbacks: Sequence[Handler] | AnyManager | None
    run_name: str
    run_id: UUID | None
    max_concurrency: int | None
    recursion_limit: int
    configurable: dict[str, Any]
    executor: Executor | None


Scope: TypeAlias = Mapping[str, Any]
"""A config as steps pass it on: checked, holding only the keys that were set, never mutated."""

ROOT: Final[Scope] = ReadOnlyDict()
_ambient: Final = ContextVar[Scope]("lcel.scope", default=ROOT)
_THEIR_MODULE: Final = "langchain_core.runnables.config"

# Only inside a graph's node does a scope have these two keys. No config shows them.
PLACE: Final = "lcel:place"
"""Where the call stands in the node: see `places.py`."""
WATCHERS: Final = "lcel:watchers"
"""A function that gives handlers for LangChain's steps alone."""


# The scope that a nested call inherits. Once LangChain is loaded it is kept in their variable, so
# that a call inherits from whichever library's step is nearest.


def current_scope() -> Scope:
    theirs = getattr(sys.modules.get(_THEIR_MODULE), "var_child_runnable_config", None)
    if theirs is None or (config := theirs.get()) is None:
        return _ambient.get()
    if type(config) is _Published:
        return config.scope
    # The nearest step is one of theirs. Its config has no place, so that comes from our variable.
    ours = _ambient.get()
    return resolve_config(config, {PLACE: ours[PLACE]} if PLACE in ours else ROOT)


def set_current_scope(scope: Scope) -> None:
    theirs = getattr(sys.modules.get(_THEIR_MODULE), "var_child_runnable_config", None)
    if theirs is None or PLACE in scope:  # A step of theirs would drop the place.
        _ambient.set(scope)
    if theirs is not None:
        published = _Published()  # With an `__init__`, this would take twice as long.
        published.scope = scope
        theirs.set(published)


class _Published(Mapping[str, object]):
    """Our scope in their variable. It becomes their kind of config only if they read it."""

    scope: Scope

    @cached_property
    def _config(self) -> Mapping[str, object]:
        scope = self.scope
        if WATCHERS in scope and (watchers := scope[WATCHERS]()):
            scope = merged(scope, {"callbacks": watchers})
        return with_defaults(scope)

    def __getitem__(self, key: str) -> object:
        return self._config[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._config)

    def __len__(self) -> int:
        return len(self._config)

    def copy(self) -> dict[str, object]:
        return dict(self._config)


# From a user's config to a scope, and back.


def resolve_config(config: Mapping[str, Any] | None, inherited: Scope = ROOT) -> Scope:
    """Copy `config` over `inherited`. `None` means unset; unknown keys go to `configurable`."""
    if config is None:
        return inherited
    if not isinstance(config, dict | Mapping):
        raise TypeError(
            f"A config is a dict such as {{'tags': ['a']}}, but got {config!r}. "
            "A step takes one input: pass several values as one dict or tuple."
        )
    scope = {**inherited}
    unknown = {}
    for key, value in config.items():
        if value is None or (key == "recursion_limit" and _is_default_limit(value, config)):
            continue
        if check := _CHECKS.get(key):
            scope[key] = check(key, value)
        else:
            unknown[key] = value
    if unknown:
        scope["configurable"] = {**scope.get("configurable", {}), **unknown}
    return scope


def _is_default_limit(limit: object, config: Mapping[str, Any]) -> bool:
    """Whether `ensure_config` has filled it in: ours, or that of a step of LangChain's."""
    if type(limit) is _Unset:
        return True
    if type(limit) is not int or limit != DEFAULT_RECURSION_LIMIT:
        return False
    # Their default is a plain 25, so only the manager shows that a step of theirs filled it in.
    manager = import_manager(config.get("callbacks"))
    return manager is not None and manager.foreign


def _tags(key: str, tags: Any) -> list[str]:
    if not isinstance(tags, list | tuple | set | frozenset):
        raise TypeError(f"Got {key}={tags!r}, but it must be a list. Write {key}=[{tags!r}].")
    return list(tags)


def _mapping(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | Mapping):
        raise TypeError(f"Got {key}={value!r}, but it must be a dict. Write {key}={{'key': ...}}.")
    return {**value}


def _callbacks(key: str, callbacks: Any) -> list[Handler] | CallbackManager:
    if isinstance(callbacks, CallbackManager):
        if callbacks.handlers:
            return callbacks
        # With nobody listening, only `foreign` matters: it says whose messages to give back.
        return CallbackManager(foreign=True) if callbacks.foreign else []
    if not isinstance(callbacks, list | tuple):
        imported = import_manager(callbacks)
        if imported is None:
            raise TypeError(f"Got {key}={callbacks!r}, but it must be a list: {key}=[handler].")
        return _callbacks(key, imported)
    for handler in callbacks:
        if isinstance(handler, type) or not hasattr(handler, "on_chain_start"):
            raise TypeError(
                f"Got {handler!r} in {key}, but it is not a handler. "
                "Pass an instance of a BaseCallbackHandler subclass."
            )
    return distinct(callbacks)


def _at_least(least: int, remedy: str) -> Callable[[str, Any], int]:
    def check(key: str, count: Any) -> int:
        if not isinstance(count, int) or count < least:
            raise ValueError(f"Got {key}={count!r}, but it must be an int from {least}. {remedy}")
        return count

    return check


def _executor(key: str, executor: Any) -> Executor:
    if not isinstance(executor, Executor):
        raise TypeError(
            f"Got {key}={executor!r}, but it must be a concurrent.futures.Executor, "
            "such as ProcessPoolExecutor() or Dask's client.get_executor()."
        )
    return executor


_CHECKS: Final[dict[str, Callable[[str, Any], object]]] = {
    "tags": _tags,
    "metadata": _mapping,
    "configurable": _mapping,
    "callbacks": _callbacks,
    "max_concurrency": _at_least(1, "Write 1 to run one at a time, or None for the default."),
    "recursion_limit": _at_least(0, f"Leave it out for the default, {DEFAULT_RECURSION_LIMIT}."),
    "executor": _executor,
    "run_name": lambda _, name: name,
    "run_id": lambda _, run_id: run_id,
}


def exported(scope: Scope) -> RunnableConfig:
    """A copy of `scope` that its receiver is free to change."""
    config: dict[str, object] = {}
    for key, value in scope.items():
        if key in _CHECKS:  # Any other key, such as `PLACE`, is for lcel alone.
            config[key] = value.copy() if isinstance(value, list | dict) else value
    if config.get("recursion_limit") == DEFAULT_RECURSION_LIMIT:
        config["recursion_limit"] = _Chosen(DEFAULT_RECURSION_LIMIT)
    if isinstance(manager := config.get("callbacks"), CallbackManager):
        config["callbacks"] = export_manager(manager)
    return cast(RunnableConfig, config)


def with_defaults(scope: Scope) -> RunnableConfig:
    """`exported`, with a default for each key that a step may read without asking."""
    config: RunnableConfig = {
        "tags": [],
        "metadata": {},
        "callbacks": None,
        "recursion_limit": _Unset(DEFAULT_RECURSION_LIMIT),
        "configurable": {},
        **exported(scope),
    }
    if "configurable" in scope:
        config["metadata"] = metadata_of(scope)
    return config


def metadata_of(scope: Scope) -> dict[str, Any]:
    """A copy, with the two keys of `configurable` that tracers look for there."""
    metadata = {**scope.get("metadata", {})}
    if given := scope.get("configurable"):
        for key in ("model", "checkpoint_ns"):
            if isinstance(given.get(key), str):
                metadata.setdefault(key, given[key])
    return metadata


def without_run_identity(scope: Scope) -> Scope:
    """`scope` without `run_name` and `run_id`, which belong to one run and are not inherited."""
    if "run_name" in scope or "run_id" in scope:
        return {key: value for key, value in scope.items() if key not in ("run_name", "run_id")}
    return scope


# Merging.


def merged(earlier: Scope, later: Scope) -> Scope:
    """Both scopes as one. A key that has no rule of its own takes the later value."""
    scope = {**earlier, **later}
    for key, rule in _RULES.items():
        if key in earlier and key in later:
            scope[key] = rule(earlier[key], later[key])
    if "tags" in scope:
        scope["tags"] = sorted(set(scope["tags"]))
    return scope


def _both_callbacks(
    earlier: list[Handler] | CallbackManager, later: list[Handler] | CallbackManager
) -> list[Handler] | CallbackManager:
    handlers = distinct((*as_manager(earlier).handlers, *as_manager(later).handlers))
    managers = [each for each in (later, earlier) if isinstance(each, CallbackManager)]
    if not managers:
        return handlers
    # A manager knows the parent run, but only if it has handlers.
    manager = next((each for each in managers if each.handlers), managers[0])
    return manager._replace(handlers=tuple(handlers))


_RULES: Final[dict[str, Callable[[Any, Any], object]]] = {
    "tags": operator.add,
    "metadata": operator.or_,
    "configurable": operator.or_,
    "callbacks": _both_callbacks,
}


# The public functions.


def ensure_config(config: RunnableConfig | None = None) -> RunnableConfig:
    """A full copy of `config`. Inside a step, missing keys come from the step's own config.

    >>> ensure_config({"tags": ["a"], "user": 7})["configurable"]
    {'user': 7}
    """
    return with_defaults(resolve_config(config, current_scope()))


def merge_configs(*configs: RunnableConfig | None) -> RunnableConfig:
    """Unite tags, handlers, `metadata` and `configurable`. On a clash the later config wins.

    >>> merge_configs({"tags": ["b"], "run_name": "x"}, {"tags": ["a"], "run_name": "y"})
    {'tags': ['a', 'b'], 'run_name': 'y'}
    """
    united = exported(reduce(merged, map(resolve_config, configs), ROOT))
    limits = [each["recursion_limit"] for each in configs if each and "recursion_limit" in each]
    # As in LangChain, this function takes 25 for the default, which gives way to any other limit.
    others = [limit for limit in limits if limit not in (None, DEFAULT_RECURSION_LIMIT)]
    if others:
        united["recursion_limit"] = others[-1]
    elif any(limits):
        united.setdefault("recursion_limit", _Unset(DEFAULT_RECURSION_LIMIT))
    return united


def patch_config(
    config: RunnableConfig | None,
    *,
    callbacks: Sequence[Handler] | AnyManager | None = None,
    recursion_limit: int | None = None,
    max_concurrency: int | None = None,
    run_name: str | None = None,
    configurable: dict[str, Any] | None = None,
) -> RunnableConfig:
    """`ensure_config(config)` with the given keys replaced, and `configurable` extended.

    New `callbacks` mean a new run, so they drop the old `run_name` and `run_id`.
    """
    scope = resolve_config(config, current_scope())
    changes = {
        "callbacks": callbacks,
        "recursion_limit": recursion_limit,
        "max_concurrency": max_concurrency,
        "run_name": run_name,
        "configurable": {**scope.get("configurable", {}), **(configurable or {})},
    }
    if callbacks is not None:
        scope = without_run_identity(scope)
    return with_defaults(resolve_config(changes, scope))


Configs: TypeAlias = RunnableConfig | Sequence[RunnableConfig] | None


def get_config_list(config: Configs, length: int) -> list[RunnableConfig]:
    """One full config for each of `length` inputs, from one config or from a list of them."""
    return [with_defaults(scope) for scope in scopes_for(config, length, current_scope())]


def scopes_for(config: Configs, length: int, inherited: Scope) -> list[Scope]:
    """The scope of each input of a batch. Inputs that share a config share one object."""
    if length < 0:
        raise ValueError(f"Got length={length}, but a batch cannot have fewer than 0 inputs.")
    if isinstance(config, list | tuple):
        if len(config) != length:
            raise ValueError(
                f"Got {len(config)} configs for {length} inputs. "
                "Pass one config for all of them, or a list with one for each."
            )
        return [resolve_config(each, inherited) for each in config]
    scope = resolve_config(cast("RunnableConfig | None", config), inherited)
    if "run_id" not in scope or length < 2:
        return [scope] * length
    warnings.warn(
        "A run_id names one run, so only the first input of this batch gets it. "
        "Pass a list of configs to give each input its own.",
        RuntimeWarning,
        stacklevel=2,
    )
    without_id = {key: value for key, value in scope.items() if key != "run_id"}
    return [scope] + [without_id] * (length - 1)

"""Making each library's Runnables, configs and handlers work in the other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, cast

from langchain_core import callbacks
from langchain_core.runnables.base import Runnable as TheirRunnable
from langchain_core.runnables.config import var_child_runnable_config

from lcel.base.callbacks import BaseCallbackHandler, CallbackManager
from lcel.base.config import Scope, boundary, resolve_config, with_defaults
from lcel.core.runnable import Runnable


def connect() -> None:
    # Their `|` raises without trying our `__ror__`, unless it takes us for one of their own.
    TheirRunnable.register(cast(type, Runnable))
    boundary.runnable_bases = (TheirRunnable,)
    boundary.export_manager, boundary.import_manager = _export_manager, _import_manager
    _share_the_current_config()
    _complete_our_handlers()


class _Published(Mapping[str, object]):
    """Our scope in their context variable. It becomes their kind of config only if they read it."""

    scope: Scope

    @cached_property
    def _config(self) -> Mapping[str, object]:
        return with_defaults(self.scope)

    def __getitem__(self, key: str) -> object:
        return self._config[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._config)

    def __len__(self) -> int:
        return len(self._config)

    def copy(self) -> dict[str, object]:
        return dict(self._config)


def _share_the_current_config() -> None:
    """Use one variable for both, so that a nested call inherits from whichever step is nearest."""
    variable = cast(Any, var_child_runnable_config)
    read, write, earlier = variable.get, variable.set, boundary.current

    def current() -> Scope:
        config = read()
        if config is None:
            return earlier()  # A call may have been under way when LangChain was imported.
        return config.scope if type(config) is _Published else resolve_config(config)

    def publish(scope: Scope) -> None:
        published = _Published()  # With an `__init__`, this would take twice as long.
        published.scope = scope
        write(published)

    boundary.current = current
    boundary.publish = publish


class _Exported(callbacks.CallbackManager):
    """Ours in their class. Any step of theirs hands on a plain one in its place."""


def _export_manager(ours: CallbackManager) -> callbacks.CallbackManager:
    handlers = cast("tuple[callbacks.BaseCallbackHandler, ...]", ours.handlers)
    return (callbacks.CallbackManager if ours.foreign else _Exported)(
        list(handlers),
        inheritable_handlers=list(handlers),
        parent_run_id=ours.parent_run_id,
        tags=[*ours.step_tags, *ours.tags],
        inheritable_tags=list(ours.tags),
        metadata=dict(ours.metadata),
        inheritable_metadata=dict(ours.metadata),
    )


def _import_manager(theirs: object) -> CallbackManager | None:
    if not isinstance(theirs, callbacks.BaseCallbackManager):
        return None
    return CallbackManager(
        tuple(theirs.handlers),
        theirs.parent_run_id,
        tuple(theirs.inheritable_tags),
        dict(theirs.metadata),
        tuple(tag for tag in theirs.tags if tag not in theirs.inheritable_tags),
        foreign=type(theirs) is not _Exported,
    )


def _complete_our_handlers() -> None:
    """Their runs call more methods than ours, and read `ignore_*` flags. Supply the defaults."""
    for name in dir(callbacks.BaseCallbackHandler):
        if name.startswith(("on_", "ignore_")) and not hasattr(BaseCallbackHandler, name):
            default = (lambda *args, **kwargs: None) if name.startswith("on_") else False
            setattr(BaseCallbackHandler, name, default)

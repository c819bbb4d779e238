"""What lcel asks about LangChain. Each answer looks in `sys.modules`, and imports nothing."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any

from lcel.base.callbacks import AnyManager, CallbackManager


def their(module: str, name: str) -> Any:
    """One of their classes. If the program has not imported it, `()`: nothing is of that class."""
    return getattr(sys.modules.get(f"langchain_core.{module}"), name, ())


def runnable_bases() -> tuple[type, ...]:
    """LangChain's `Runnable` if it is loaded, in a tuple for `isinstance`."""
    base = their("runnables.base", "Runnable")
    return (base,) if base else ()


def export_value(value: object) -> Any:
    """`value` as a step of theirs can read it. Only our messages need converting."""
    convert = getattr(type(value), "_for_langchain", None)
    return value if convert is None else convert(value)


@cache
def _exported(base: type) -> type:
    """The class of a manager that has not yet been through a step of theirs.

    Such a step hands on one of the plain class, which is how `import_manager` tells `foreign`.
    """
    return type("ExportedManager", (base,), {})


def export_manager(ours: CallbackManager) -> AnyManager:
    """`ours` in LangChain's class, if that is loaded, since their steps take no other."""
    if not (base := their("callbacks.manager", "CallbackManager")):
        return ours
    kind = base if ours.foreign else _exported(base)
    manager: AnyManager = kind(
        list(ours.handlers),
        inheritable_handlers=list(ours.handlers),
        parent_run_id=ours.parent_run_id,
        tags=[*ours.step_tags, *ours.tags],
        inheritable_tags=list(ours.tags),
        metadata=dict(ours.metadata),
        inheritable_metadata=dict(ours.metadata),
    )
    return manager


def import_manager(theirs: Any) -> CallbackManager | None:
    """One of LangChain's managers as ours, or `None` if it is something else."""
    if not isinstance(theirs, their("callbacks.base", "BaseCallbackManager")):
        return None
    return CallbackManager(
        tuple(theirs.handlers),
        theirs.parent_run_id,
        tuple(theirs.inheritable_tags),
        dict(theirs.metadata),
        tuple(tag for tag in theirs.tags if tag not in theirs.inheritable_tags),
        foreign=type(theirs) is not _exported(their("callbacks.manager", "CallbackManager")),
    )

"""Handing a run's place in the tree to the steps inside it, with tags of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from lcel.base.callbacks import AnyManager, CallbackManager, as_manager
from lcel.base.config import Scope
from lcel.base.interop import export_manager
from lcel.runtime.operations import Operations
from lcel.runtime.runs import new_run_id

T = TypeVar("T")


def tagged(
    step: Operations, tag: str, before: Callable[[CallbackManager], None] | None = None
) -> Operations:
    """`step`, with `tag` on its own run but not on its children's. `before` sees each call."""
    tags = (tag,)

    def marked(scope: Scope) -> Scope:
        if not scope.get("callbacks"):
            return scope
        manager = _child(scope, tags)
        if before is not None:
            before(manager)
        return {**scope, "callbacks": manager}

    return rescoped(step, marked)


def rescoped(step: Operations, change: Callable[[Scope], Scope]) -> Operations:
    """`step`, with `change` applied to the scope of each call, unless that is empty."""

    def for_one(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda value, scope, kwargs: operation(value, scope and change(scope), kwargs)

    def for_many(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda values, scopes, kwargs: operation(values, [*map(change, scopes)], kwargs)

    return step._replace(
        invoke=for_one(step.invoke),
        ainvoke=for_one(step.ainvoke),
        transform=for_one(step.transform),
        atransform=for_one(step.atransform),
        batch=step.batch and for_many(step.batch),
        abatch=step.abatch and for_many(step.abatch),
    )


def _child(scope: Scope, step_tags: tuple[str, ...] = ()) -> CallbackManager:
    handlers, parent_run_id, tags, metadata, _, foreign = as_manager(scope.get("callbacks"))
    return CallbackManager(handlers, parent_run_id, tags, metadata, step_tags, foreign)


class RunManager:
    """What a function's `run_manager` parameter receives: the run that it is part of."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.run_id: UUID = _child(scope).parent_run_id or new_run_id()

    def get_child(self, tag: str | None = None) -> AnyManager:
        """The `callbacks` for a call that is to be a child of this run, with `tag` on it."""
        return export_manager(_child(self._scope, (tag,) if tag else ()))

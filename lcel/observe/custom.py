"""Events that a step sends itself."""

from __future__ import annotations

from lcel.base.callbacks import as_manager
from lcel.base.config import ROOT, RunnableConfig, current_scope, resolve_config
from lcel.concurrency.contexts import context_for
from lcel.runtime.dispatch import CallbackEvent, HandlerWork, afinish, dispatch, finish


def dispatch_custom_event(name: str, data: object, *, config: RunnableConfig | None = None) -> None:
    """From inside a step, send `data` to `astream_events` and each handler's `on_custom_event`.

    `config` is needed only on a thread that did not inherit the step's context.
    """
    finish(_dispatch(name, data, config))


async def adispatch_custom_event(
    name: str, data: object, *, config: RunnableConfig | None = None
) -> None:
    """`dispatch_custom_event` for an async step."""
    await afinish(_dispatch(name, data, config))


def _dispatch(name: str, data: object, config: RunnableConfig | None) -> HandlerWork:
    if not isinstance(name, str):
        raise TypeError(f"Got name={name!r}, but an event's name is a str. Its data comes second.")
    inherited = current_scope()
    scope = resolve_config(config, inherited)
    manager = as_manager(scope.get("callbacks"))
    if manager.handlers:
        is_outside = manager.parent_run_id is None
    else:  # With no handler there are no runs, so only a scope shows that a step is calling.
        is_outside = not config and inherited is ROOT
    if is_outside:
        raise RuntimeError(
            f"The custom event {name!r} was sent from outside any run. Send it from inside a step, "
            "such as a RunnableLambda or a tool. On a thread of your own, pass the step's config."
        )
    about = {
        "run_id": manager.parent_run_id,
        "tags": list(dict.fromkeys((*manager.tags, *scope.get("tags", ())))),
        "metadata": {**manager.metadata, **scope.get("metadata", {})},
    }
    # Handlers are called outside the step's scope, or they would hear the calls that they make.
    event = CallbackEvent("on_custom_event", (name, data))
    return context_for(ROOT).run(dispatch, manager.handlers, event, about)

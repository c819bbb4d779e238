"""Events that a step sends itself."""

from __future__ import annotations

from lcel.base.callbacks import as_manager
from lcel.base.config import ROOT, RunnableConfig, boundary, checked
from lcel.concurrency.contexts import enter
from lcel.runtime.dispatch import Notice, Pending, afinish, finish, tell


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


def _dispatch(name: str, data: object, config: RunnableConfig | None) -> Pending:
    if not isinstance(name, str):
        raise TypeError(f"Got name={name!r}, but an event's name is a str. Its data comes second.")
    inherited = boundary.current()
    scope = checked(config, inherited)
    place = as_manager(scope.get("callbacks"))
    outside = place.parent_run_id is None if place.handlers else not config and inherited is ROOT
    if outside:
        raise RuntimeError(
            f"The custom event {name!r} was sent from outside any run. Send it from inside a step, "
            "such as a RunnableLambda or a tool. On a thread of your own, pass the step's config."
        )
    about = {
        "run_id": place.parent_run_id,
        "tags": list(dict.fromkeys((*place.tags, *scope.get("tags", ())))),
        "metadata": {**place.metadata, **scope.get("metadata", {})},
    }
    # Handlers are called outside the step's scope, or they would hear the calls that they make.
    return enter(ROOT).run(tell, place.handlers, Notice("on_custom_event", (name, data)), about)

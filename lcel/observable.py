"""The part of `Runnable` that shows what a step does while it runs."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, cast, overload

from lcel.base.config import RunnableConfig
from lcel.core import fluent
from lcel.core.aliases import Input, Output

if TYPE_CHECKING:
    from lcel.core.runnable import Runnable
    from lcel.observe import RunLog, RunLogPatch
    from lcel.observe.run import Run
    from lcel.observe.schema import StreamEvent

T = TypeVar("T")
Listener: TypeAlias = Callable[["Run"], T] | Callable[["Run", RunnableConfig], T] | None
Names: TypeAlias = Sequence[str] | None


class Observable(Generic[Input, Output]):
    """Listeners, events and logs. The work is done in `lcel.observe`."""

    def with_listeners(
        self,
        *,
        on_start: Listener[object] = None,
        on_end: Listener[object] = None,
        on_error: Listener[object] = None,
    ) -> Runnable[Input, Output]:
        """This step, with functions to call on its own `Run`. Each may also take `config`.

        They are called inline. An error in one is logged, and the run goes on.
        """
        return fluent.observe.listeners.listened_to(_step(self), on_start, on_end, on_error)

    def with_alisteners(
        self,
        *,
        on_start: Listener[Awaitable[object]] = None,
        on_end: Listener[Awaitable[object]] = None,
        on_error: Listener[Awaitable[object]] = None,
    ) -> Runnable[Input, Output]:
        """`with_listeners` for async functions. The run waits for each, in sync calls too."""
        return fluent.observe.listeners.listened_to(_step(self), on_start, on_end, on_error)

    # fmt: off
    def astream_events(
        self, input: Input, config: RunnableConfig | None = None, *, version: Literal["v2"] = "v2",
        include_names: Names = None, include_types: Names = None, include_tags: Names = None,
        exclude_names: Names = None, exclude_types: Names = None, exclude_tags: Names = None,
        **kwargs: Any,
    ) -> AsyncIterator[StreamEvent]:
        """Stream the step, and yield an event as each run in it starts, streams and ends.

        A run is reported if it matches any `include_*` that is given, and no `exclude_*`.
        A slow reader holds the step back, and one who leaves cancels it.
        """
        wanted = fluent.observe.streamer.Filter(
            include_names=include_names, include_types=include_types, include_tags=include_tags,
            exclude_names=exclude_names, exclude_types=exclude_types, exclude_tags=exclude_tags,
        )
        events = fluent.observe.events.Events(input, version, wanted)
        return events.read(_step(self), input, config, kwargs)

    @overload
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: Literal[False],
        **kwargs: Any,
    ) -> AsyncIterator[RunLog]: ...
    @overload
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: bool = True,
        **kwargs: Any,
    ) -> AsyncIterator[RunLogPatch]: ...
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: bool = True,
        with_streamed_output_list: bool = True,
        include_names: Names = None, include_types: Names = None, include_tags: Names = None,
        exclude_names: Names = None, exclude_types: Names = None, exclude_tags: Names = None,
        **kwargs: Any,
    ) -> AsyncIterator[RunLogPatch]:
        """Stream the step, and yield JSON Patches of its state, or without `diff` each state.

        It takes the filters of `astream_events`, which choose the entries of `state["logs"]`.
        """
        wanted = fluent.observe.streamer.Filter(
            include_names=include_names, include_types=include_types, include_tags=include_tags,
            exclude_names=exclude_names, exclude_types=exclude_types, exclude_tags=exclude_tags,
        )
        step, log = _step(self), fluent.observe.log
        feed = log.Patches(step.get_name(), with_streamed_output_list, wanted)
        patches = feed.read(step, input, config, kwargs)
        return patches if diff else log.totals(patches)
    # fmt: on


def _step(mixin: Observable[Input, Output]) -> Runnable[Input, Output]:
    return cast("Runnable[Input, Output]", mixin)

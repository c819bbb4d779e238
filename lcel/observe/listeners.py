"""Functions that are called when one step starts and ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from lcel.base.config import RunnableConfig
from lcel.combinators.binding import bound
from lcel.core.aliases import Input, Output
from lcel.core.runnable import Runnable
from lcel.observe.run import Run
from lcel.observe.tracker import RunTracker
from lcel.runtime.functions import injected_parameters, takes

AnyListener: TypeAlias = Callable[..., object] | None


def listened_to(
    step: Runnable[Input, Output], on_start: AnyListener, on_end: AnyListener, on_error: AnyListener
) -> Runnable[Input, Output]:
    listeners = Listeners(
        _checked("on_start", on_start), _checked("on_end", on_end), _checked("on_error", on_error)
    )
    return bound(step, config_factories=[listeners.config_for])


class _Checked(NamedTuple):
    """A listener, and how to call it."""

    function: Callable[..., object]
    wants: str
    """Which arguments it takes: `"run"`, `"run, config"` or `"run, config=config"`."""

    def __call__(self, run: Run, config: RunnableConfig) -> object:
        if self.wants == "run":
            return self.function(run)
        if self.wants == "run, config":
            return self.function(run, config)
        return self.function(run, config=config)


def _checked(moment: str, function: AnyListener) -> _Checked | None:
    if function is None:
        return None
    if takes(function, 1):
        wants = "run, config=config" if "config" in injected_parameters(function) else "run"
        return _Checked(function, wants)
    if takes(function, 2):
        return _Checked(function, "run, config")
    if takes(function, 1, config=None):
        return _Checked(function, "run, config=config")
    raise TypeError(
        f"Got {moment}={function!r}, but a listener is a function of the run, or of the run and "
        f"its config. Write {moment}=lambda run: ... or {moment}=lambda run, config: ..."
    )


class Listeners(NamedTuple):
    """A binding's config factory. It is no closure, so that the binding pickles and compares."""

    on_start: _Checked | None
    on_end: _Checked | None
    on_error: _Checked | None

    def config_for(self, config: RunnableConfig) -> RunnableConfig:
        return {"callbacks": [_OneCall(self, config)]}


class _OneCall(RunTracker):
    """Tells the listeners of the first run that it hears, with the others as its descendants."""

    def __init__(self, listeners: Listeners, config: RunnableConfig) -> None:
        super().__init__()
        self._listeners = listeners
        self._config = config
        self._root: Run | None = None

    def _started(self, run: Run, parent: Run | None) -> object:
        if parent is not None:
            parent.child_runs.append(run)
        if self._root is not None:
            return None
        self._root = run
        return self._tell(self._listeners.on_start, run)

    def _ended(self, run: Run) -> object:
        if run is not self._root:
            return None
        _, on_end, on_error = self._listeners
        return self._tell(on_end if run.exception is None else on_error, run)

    def _tell(self, listener: _Checked | None, run: Run) -> object:
        return listener and listener(run, self._config)

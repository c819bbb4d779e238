"""Looking inside a step: whether it speaks for itself, and what a wrapper stands for."""

from __future__ import annotations

from lcel.base.config import Scope, merged
from lcel.combinators.binding import RunnableBinding
from lcel.combinators.configurable import Configurable
from lcel.core.runnable import Runnable


def overrides(step: Runnable, attribute: str) -> bool:
    """Whether `step` has its own answer: it is LangChain's, or its class defines `attribute`."""
    return getattr(type(step), attribute, None) is not getattr(Runnable, attribute)


def wrapped(step: RunnableBinding | Configurable, scope: Scope) -> tuple[Runnable, Scope]:
    """The step that a call with `scope` would reach, and the scope that it would get."""
    if isinstance(step, RunnableBinding):
        return step.bound, merged(step.config, scope)
    chosen, scope = step._choose(scope)
    return step._changed(chosen), scope

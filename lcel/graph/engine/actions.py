"""A user's function or Runnable, as a node or a router calls it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from typing import Annotated, Any, Final, Literal, get_args, get_origin

from lcel.base import signatures
from lcel.base.config import Scope
from lcel.base.hints import resolved
from lcel.combinators.function import RunnableLambda
from lcel.concurrency.effects import Effect
from lcel.core.coerce import coerced
from lcel.core.compiled import operations
from lcel.core.runnable import Runnable, is_runnable
from lcel.graph.engine.runtime import get_runtime, get_stream_writer
from lcel.graph.model.retries import RetryPolicy, retried
from lcel.graph.model.schemas import Schema, is_state_class
from lcel.runtime.dispatch import CHAIN
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Operations, Value
from lcel.runtime.runs import reported

_SUPPLIERS: Final[dict[str, Callable[[], object]]] = {
    "runtime": get_runtime,
    "writer": get_stream_writer,
    "store": lambda: get_runtime().store,
}


class Action:
    """A function or a Runnable, with what its signature says."""

    def __init__(
        self,
        given: Any,
        name: str | None = None,
        schema: type | None = None,
        retry: RetryPolicy | Sequence[RetryPolicy] | None = None,
    ) -> None:
        self.is_function: bool = callable(given) and not is_runnable(given)
        self.step: Runnable = RunnableLambda(given) if self.is_function else coerced(given)
        self._retried = retried(self.step, retry)
        self.name: str = name or self.step.get_name()
        parameters, hints = _signature(given) if self.is_function else ([], {})
        self._wants = [each for each in parameters[1:] if each in _SUPPLIERS]
        self.returns: Any = hints.get("return")
        reads = hints.get(parameters[0]) if parameters else None
        schema = schema or (reads if is_state_class(reads) else None)
        self.schema: Schema | None = None if schema is None else Schema(schema)

    @cached_property
    def operations(self) -> Operations:
        if self.is_function and isinstance(self._retried, RunnableLambda):
            return self._retried._build()  # A function reports no run beside the node's own.
        return operations(self._retried)

    @cached_property
    def _reported(self) -> Operations:
        return reported(self.operations, self.name, CHAIN)

    @cached_property
    def is_unstoppable(self) -> bool:
        """Whether cancelling it would leave its work done, and its result unsaved."""
        return self.operations.needs_thread or hasattr(self.step, "tools_by_name")

    def call(self, value: Value, scope: Scope) -> Effect[Value]:
        return Effect(self.invoke, self._ainvoke, value, scope)

    def invoke(self, value: Value, scope: Scope) -> Value:
        step = self._reported if "callbacks" in scope else self.operations
        return step.invoke(value, scope, self._supplied() if self._wants else NO_KEYWORDS)

    def _ainvoke(self, value: Value, scope: Scope) -> Awaitable[Value]:
        step = self._reported if "callbacks" in scope else self.operations
        return step.ainvoke(value, scope, self._supplied())

    def _supplied(self) -> Keywords:
        return {name: _SUPPLIERS[name]() for name in self._wants}

    def named_in_result(self) -> list[Any]:
        """The names in a return annotation such as `Literal["a"]` or `Command[Literal["a"]]`."""
        return _literals(self.returns)


def _signature(function: Any) -> tuple[list[str], dict[str, Any]]:
    try:
        signature = signatures.signature(function)
    except ValueError:  # A builtin that does not say.
        return [], {}
    written = {name: each.annotation for name, each in signature.parameters.items()}
    annotations = {**written, "return": signature.return_annotation}
    hints = {name: _unmarked(resolved(each, function)) for name, each in annotations.items()}
    return list(written), hints


def _unmarked(hint: object) -> object:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def _literals(hint: object) -> list[Any]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    if get_origin(hint) is dict:  # The literals of an update are keys or values, not nodes.
        return []
    return [name for part in get_args(hint) for name in _literals(part)]

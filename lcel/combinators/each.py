"""One step on each item of a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lcel.base.config import Scope
from lcel.combinators.remote import on_executor
from lcel.core.aliases import T0, T1, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Runnable
from lcel.core.shapes import source
from lcel.runtime.batches import arun_batch, run_batch
from lcel.runtime.entry import listed
from lcel.runtime.operations import Keywords, Operations, Value, from_values, inherit_traits


class RunnableEach(SerializableStep[Sequence[T0], list[T1]]):
    """Run `bound` on each item of the input, as one batch. It is what `.map()` gives."""

    bound: Runnable[T0, T1]

    def __init__(self, *, bound: Step[T0, T1], name: str | None = None) -> None:
        step = coerced(bound)
        self._freeze([step], bound=step, name=name)

    def _default_name(self) -> str:
        return f"RunnableEach<{self.bound.get_name()}>"

    def __repr__(self) -> str:
        return super().__repr__() if self.name else f"{source(self.bound)}.map()"

    def _build(self) -> Operations:
        bound = self.bound
        name = self.get_name()
        here = operations(bound)

        def placed(scope: Scope) -> Operations:
            return on_executor(bound) if "executor" in scope else here

        def running_on(place: Callable[[Scope], Operations]) -> Operations:
            def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
                items = listed(value, name)
                return run_batch(place(scope), items, [scope] * len(items), kwargs)

            async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
                items = listed(value, name)
                return await arun_batch(place(scope), items, [scope] * len(items), kwargs)

            return from_values(invoke, ainvoke)

        # As in a parallel, only `invoke` and `ainvoke` use the executor. A stream runs here.
        calls = running_on(placed)
        streams = running_on(lambda _: here)
        return inherit_traits([here], streams._replace(invoke=calls.invoke, ainvoke=calls.ainvoke))

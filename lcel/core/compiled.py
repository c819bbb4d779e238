"""The base of lcel's own steps: an immutable shape, and operations made from it on first use."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterable, Iterator
from contextvars import copy_context
from functools import partial
from typing import Any, ClassVar, Final

from lcel.base.config import (
    Configs,
    RunnableConfig,
    Scope,
    current_scope,
    resolve_config,
)
from lcel.base.frozen import ReadOnlyDict
from lcel.base.interop import runnable_bases
from lcel.concurrency.contexts import (
    APullsInContext,
    astream_in_context,
    await_in_context,
    context_for,
    pull_in_context,
    stream_in_context,
)
from lcel.concurrency.locations import Name, next_call, shorten_traceback
from lcel.concurrency.streams import BufferedStream
from lcel.core import fluent
from lcel.core._dialects import Overridden
from lcel.core.aliases import Input, Output
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.serializable import RunnableSerializable
from lcel.core.shapes import call, chosen, digest, shape
from lcel.runtime.adapter import adapted, foreign, overridden
from lcel.runtime.dispatch import CHAIN, RunKind
from lcel.runtime.entry import Batches
from lcel.runtime.functions import not_a_step
from lcel.runtime.operations import Keywords, Operations
from lcel.runtime.runs import reported
from lcel.runtime.tags import tagged

MAX_DEPTH: Final = 64
"""How deep steps may nest. Each level takes several frames of Python's limited stack."""


class CompiledStep(Runnable[Input, Output]):
    """A step that says what it does once, in `_build`, and gets every calling method."""

    _run_kind: ClassVar[RunKind | None] = CHAIN
    """How its runs are reported, or `None` if it only passes calls on and has no run."""

    _depth = 0
    _compiled: ClassVar[Operations | None] = None  # An instance's own takes its place.

    @abstractmethod
    def _build(self) -> Operations:
        """What this step does, made from the `operations` of its children."""

    def _freeze(self, children: Iterable[Runnable] = (), /, **attributes: object) -> None:
        """Store the shape. This is all that a constructor does, once it has checked it."""
        depth = 0
        for child in children:
            depth = max(depth, depth_above(child))
        vars(self).update(attributes, _depth=depth)

    def _operations(self) -> Operations:
        """Built on first use. If two threads do that at once, both get the first one's."""
        step = self._compiled
        if step is None:
            step = self._build()
            if self._run_kind is not None:
                step = reported(step, self.get_name(), self._run_kind)
            step = vars(self).setdefault("_compiled", step)
        return step

    def _label(self) -> str:
        """What the note on an error calls this step. A mere `RunnableSequence` says nothing."""
        if self.name:
            return self.name
        return "" if self.get_name().startswith("Runnable") else self.get_name()

    # Entry points.

    def _inherited(self) -> Scope:
        """What a call's own config is laid over."""
        return current_scope()

    def invoke(self, input: Input, config: RunnableConfig | None = None, **kwargs: Any) -> Output:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        this_call = next_call()
        try:
            output: Output = context_for(scope).run(step.invoke, input, scope, kwargs)
        except Exception as error:
            shorten_traceback(error, this_call)
            raise
        return output

    async def ainvoke(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Output:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        this_call = next_call()
        try:
            output: Output = await await_in_context(
                context_for(scope), step.ainvoke(input, scope, kwargs)
            )
        except Exception as error:
            shorten_traceback(error, this_call)
            raise
        return output

    def stream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Generator[Output] | Overridden:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        return stream_in_context(context_for(scope), step.transform, iter((input,)), scope, kwargs)

    def astream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Output] | Overridden:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        chunks = BufferedStream((input,))
        return astream_in_context(context_for(scope), step.atransform, chunks, scope, kwargs)

    def transform(
        self, input: Iterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> Generator[Output] | Overridden:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        # Whatever makes the input's chunks is the caller's, and must not inherit this call's
        # config.
        chunks = pull_in_context(copy_context(), iter(input))
        return stream_in_context(context_for(scope), step.transform, chunks, scope, kwargs)

    def atransform(
        self, input: AsyncIterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Output] | Overridden:
        step = self._operations()
        scope = resolve_config(config, self._inherited())
        chunks = APullsInContext(copy_context(), aiter(input))
        return astream_in_context(context_for(scope), step.atransform, chunks, scope, kwargs)

    def _batches(self, config: Configs, kwargs: Keywords, return_exceptions: bool) -> Batches:
        # A user's own `invoke` must be what each input goes through.
        if _customised(type(self)):
            return super()._batches(config, kwargs, return_exceptions)
        on_executor = partial(fluent.remote.on_executor, self)
        kwargs = ReadOnlyDict(kwargs)  # All the inputs share them.
        return Batches(
            self._operations(), on_executor, self._inherited(), config, kwargs, return_exceptions
        )

    def _around_remote(self, send: Callable[[Runnable], Operations]) -> Operations | None:
        """The operations of a wrapper that stays here while `send` runs its step elsewhere."""
        return None

    # Functions of the shape.

    def __setattr__(self, name: str, value: object) -> None:
        self._refuse_change(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_change(name)
        super().__delattr__(name)

    def _is_frozen(self, name: str) -> bool:
        return type(self).__module__.startswith("lcel.")  # A user's subclass stays ordinary.

    def _refuse_change(self, name: str) -> None:
        if self._is_frozen(name):
            remedy = "Use .with_config(run_name=...)" if name == "name" else "Build a new one"
            raise AttributeError(
                f"Cannot change {name!r}: a {type(self).__name__} is immutable. {remedy} instead."
            )

    def __eq__(self, other: object) -> bool:
        if other is self:
            return True
        return type(other) is type(self) and shape(other) == shape(self)

    def __hash__(self) -> int:
        return hash((type(self), digest(shape(self))))

    def __getstate__(self) -> dict[str, object]:
        # Closures do not pickle, so a copy builds its own on first use.
        return {key: value for key, value in vars(self).items() if key != "_compiled"}

    def __repr__(self) -> str:
        return call(type(self).__name__, **chosen(shape(self), type(self)))


class SerializableStep(CompiledStep[Input, Output], RunnableSerializable[Input, Output]):
    """A built-in step that is also a `RunnableSerializable`.

    All are but a function and a generator, which in LCEL have no fields to configure.
    """

    def __init__(self) -> None:
        self._freeze()


def depth_above(child: Runnable) -> int:
    """How deep a step is that has `child` directly inside it."""
    depth: int = getattr(child, "_depth", 0) + 1
    if depth > MAX_DEPTH:
        raise ValueError(
            f"This would nest steps {depth} deep, and the limit is {MAX_DEPTH}. "
            "Join steps with | instead: a sequence is flat, however long."
        )
    return depth


def _customised(kind: type) -> bool:
    """Whether a subclass of a built-in step has calling methods of its own."""
    return not kind.__module__.startswith("lcel.") and bool(overridden(kind, CompiledStep))


def operations(step: Runnable) -> Operations:
    """The operations of any Runnable: lcel's, a subclass of your own, or LangChain's."""
    if not is_runnable(step):
        raise not_a_step(step, "operations() needs a Runnable, such as coerce_to_runnable gives")
    if isinstance(step, CompiledStep) and not _customised(type(step)):
        result = step._operations()
    else:
        result = adapted(step, overridden(type(step), Runnable, *runnable_bases()))
        if not isinstance(step, Runnable):
            result = foreign(result)
    return result._replace(label=Name(label_of(step)))


def part(step: Runnable, tag: str, role: str) -> Operations:
    """`operations`, for a step that has a place in another: `tag` for runs, `role` for errors."""
    result = operations(step)
    label = f"{role} ({result.label})" if result.label else role
    return tagged(result, tag)._replace(label=label)


def label_of(step: Runnable) -> str:
    return step._label() if isinstance(step, CompiledStep) else step.get_name()

"""Keywords, config and types that are attached to a step ahead of its calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from lcel.base.config import (
    Configs,
    RunnableConfig,
    Scope,
    current_scope,
    merged,
    resolve_config,
    with_defaults,
)
from lcel.base.frozen import frozen
from lcel.combinators.remote import on_executor
from lcel.core.aliases import Input, Output, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import label_of, operations
from lcel.core.runnable import Runnable
from lcel.core.shapes import FrozenDict, call, source
from lcel.core.wrapper import Wrapper
from lcel.runtime.entry import Batches
from lcel.runtime.operations import Keywords, Operations, inherit_traits
from lcel.runtime.redirects import redirected

ConfigFactory: TypeAlias = Callable[[RunnableConfig], RunnableConfig]


class RunnableBinding(Wrapper[Input, Output]):
    """Call `bound` with preset keywords and config, which the call's own are merged over.

    Each of `config_factories` sees the merged config at each call, and adds to it.
    A binding has no run of its own.
    """

    bound: Runnable[Input, Output]
    kwargs: Mapping[str, Any]
    config: Mapping[str, Any]
    config_factories: tuple[ConfigFactory, ...]
    custom_input_type: object
    custom_output_type: object
    _run_kind = None

    def __init__(
        self,
        *,
        bound: Step[Input, Output],
        kwargs: Mapping[str, Any] | None = None,
        config: Mapping[str, Any] | None = None,
        config_factories: Iterable[ConfigFactory] | None = None,
        custom_input_type: object = None,
        custom_output_type: object = None,
        name: str | None = None,
    ) -> None:
        step = coerced(bound)
        self._freeze(
            [step],
            bound=step,
            kwargs=FrozenDict(kwargs or {}),
            config=_read_only(_with_own_keys(config)),
            config_factories=tuple(config_factories or ()),
            custom_input_type=custom_input_type,
            custom_output_type=custom_output_type,
            name=name,
        )

    @property
    def _wrapped(self) -> Runnable:
        return self.bound

    def _rewrapped(self, changed: Runnable, change: Callable[[Runnable], Runnable]) -> Self:
        return self._replace(bound=changed)

    def _default_name(self) -> str:
        return self.bound.get_name()

    def _inherited(self) -> Scope:
        # Inside another step, what this binding says beats what is merely inherited.
        return merged(current_scope(), self.config)

    def _label(self) -> str:
        return self.config.get("run_name") or self.name or label_of(self.bound)

    def _unbound(self) -> Runnable | None:
        """The step that the keywords and config are attached to, or `None` if it is this one."""
        return self.bound

    def _build(self) -> Operations:
        step = self._unbound()
        assert step is not None
        # A batch that only passes through this step must heed its limit and its executor too.
        here = self._binding(operations(step), together="max_concurrency" in self.config)
        if "executor" not in self.config:
            return here

        def sending(method: str) -> Callable[..., Any]:
            # `on_executor` is good for one call, so it is asked anew for each.
            return lambda *call: getattr(on_executor(self, fail_fast=False), method)(*call)

        batch = None if here.async_only else sending("batch")
        return here._replace(batch=batch, abatch=sending("abatch"))

    def _batches(self, config: Configs, kwargs: Keywords, return_exceptions: bool) -> Batches:
        batches = super()._batches(config, kwargs, return_exceptions)
        if "max_concurrency" in self.config and (step := self._detachable()) is not None:
            # Its own batch has the limit already, so it stays a fan-out, which stops at an error.
            return batches._replace(step=self._binding(operations(step)))
        return batches

    def _around_remote(self, send: Callable[[Runnable], Operations]) -> Operations | None:
        # A binding stays here, since its config may hold handlers, or the executor itself.
        step = self._detachable()
        return None if step is None else self._binding(send(step))

    def _detachable(self) -> Runnable | None:
        """A user's subclass may do more than bind, so it is never taken apart."""
        return self._unbound() if type(self).__module__.startswith("lcel.") else None

    def _binding(self, inner: Operations, *, together: bool = False) -> Operations:
        config = self.config
        keywords = self.kwargs
        factories = self.config_factories

        def redirect(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
            scope = given = merged(config, scope) if config else scope
            for factory in factories:
                scope = merged(scope, resolve_config(factory(with_defaults(given))))
            return inner, scope, {**keywords, **kwargs}

        return inherit_traits([inner], redirected(redirect, [inner], together=together))

    def __repr__(self) -> str:
        if self.name or self.config_factories or not (self.kwargs or self.config):
            return super().__repr__()
        types = {"input_type": self.custom_input_type, "output_type": self.custom_output_type}
        methods = {
            ".bind": self.kwargs,
            ".with_config": self.config,
            ".with_types": {key: value for key, value in types.items() if value is not None},
        }
        calls = [call(method, **given) for method, given in methods.items() if given]
        return source(self.bound) + "".join(calls)

    if not TYPE_CHECKING:  # Its signature is that of `Runnable.with_retry`.

        def with_retry(self, **policy):
            """The retry goes inside, so that a name or a listener covers all of its attempts."""
            if type(self) is not RunnableBinding:
                return super().with_retry(**policy)
            return self._replace(bound=self.bound.with_retry(**policy))


def bound(
    step: Runnable[Input, Output],
    *,
    kwargs: Mapping[str, Any] | None = None,
    config: Mapping[str, Any] | None = None,
    config_factories: Iterable[ConfigFactory] = (),
    input_type: object = None,
    output_type: object = None,
) -> RunnableBinding[Input, Output]:
    """`step` with more attached. Bindings never stack: a later one is merged over an earlier."""
    base = step if type(step) is RunnableBinding else RunnableBinding(bound=step)
    scope = _with_own_keys(config)
    if base.config and scope:
        scope = merged(base.config, scope)
        settings = scope.get("configurable", {})
        # A key such as `user` stands at the top and in `configurable`, and the two must agree.
        unknown = scope.keys() - RunnableConfig.__annotations__.keys()
        scope = {**scope, **{key: settings[key] for key in unknown & settings.keys()}}
    if input_type is None:
        input_type = base.custom_input_type
    if output_type is None:
        output_type = base.custom_output_type
    return base._replace(
        kwargs={**base.kwargs, **(kwargs or {})},
        config=scope or base.config,
        config_factories=(*base.config_factories, *config_factories),
        custom_input_type=input_type,
        custom_output_type=output_type,
    )


def _read_only(scope: Scope) -> Scope:
    """The values in `configurable` stay the user's own objects, which steps may have to change."""
    config = {key: frozen(scope[key]) for key in ("tags", "metadata", "callbacks") if key in scope}
    if "configurable" in scope:
        config["configurable"] = FrozenDict(scope["configurable"])
    return FrozenDict({**scope, **config})


def _with_own_keys(config: Mapping[str, Any] | None) -> Scope:
    """`config` as a scope, in which an unknown key such as `user` also stays at the top.

    Steps find it in `configurable`, but a binding's `config` shows it as it was given.
    """
    scope = resolve_config(config)
    moved = scope.get("configurable", {}).keys() - scope.keys()
    return {**scope, **{key: each for key, each in (config or {}).items() if key in moved}}

"""The keys that a pipeline reads from `config["configurable"]`."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from lcel.base.hints import resolved
from lcel.base.signatures import annotations_of
from lcel.combinators.configurable import (
    AnyConfigurableField,
    ConfigurableFieldMultiOption,
    ConfigurableFieldSingleOption,
    RunnableConfigurableAlternatives,
    RunnableConfigurableFields,
)
from lcel.combinators.configurable import ConfigurableFieldSpec as Spec
from lcel.combinators.function import RunnableLambda
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import children
from lcel.describe.annotations import Annotation
from lcel.describe.inside import overrides
from lcel.describe.signatures import known


def config_specs(step: Runnable) -> list[Spec]:
    specs: dict[str, Spec] = {}
    for spec in _specs(step, {id(step)}):
        if specs.setdefault(spec.id, spec) != spec:
            raise ValueError(
                f"Two steps declare the configurable {spec.id!r} in different ways, so it has no "
                f"one schema: {specs[spec.id]} and {spec}. Give one of them another id."
            )
    return list(specs.values())


def _specs(step: Runnable, seen: set[int]) -> Iterator[Spec]:
    if isinstance(step, RunnableConfigurableAlternatives):
        options = {step.default_key: step.default, **step.alternatives}
        yield _spec(step.which, _one_of(options), step.default_key)
        for key, option in options.items():
            prefix = f"{step.which.id}=={key}/" if step.prefix_keys else ""
            # A copy of `seen`, since one step may be in two alternatives, under two prefixes.
            for spec in _of_each(filter(is_runnable, [option]), set(seen)):
                yield spec if spec.is_shared else spec._replace(id=prefix + spec.id)
        return
    if isinstance(step, RunnableConfigurableFields):
        yield from (_field_spec(step.default, *field) for field in step.fields.items())
    inner = _mentioned(step) if isinstance(step, RunnableLambda) else children(step)
    yield from _of_each(inner, seen)


def _of_each(steps: Iterable[Runnable], seen: set[int]) -> Iterator[Spec]:
    for step in steps:
        if id(step) not in seen:  # A function may mention the pipeline that it is part of.
            seen.add(id(step))
            yield from step.config_specs if overrides(step, "config_specs") else _specs(step, seen)


def _mentioned(step: RunnableLambda) -> Iterator[Runnable]:
    """The steps that the function names. If it calls them, they inherit its config."""
    function = step.func or step.afunc
    if inspect.isfunction(function):
        variables = inspect.getclosurevars(function)
        yield from filter(is_runnable, {**variables.globals, **variables.nonlocals}.values())


def _field_spec(owner: Runnable, key: str, field: AnyConfigurableField) -> Spec:
    if isinstance(field, ConfigurableFieldSingleOption | ConfigurableFieldMultiOption):
        option = _one_of(field.options)
        many: Any = Sequence
        is_single = isinstance(field.default, str)
        return _spec(field, option if is_single else many[option], field.default)
    declarer = next(kind for kind in type(owner).__mro__ if key in annotations_of(kind))
    annotation = field.annotation or known(resolved(annotations_of(declarer)[key], declarer))
    return _spec(field, annotation, getattr(owner, key))


def _spec(field: AnyConfigurableField, annotation: Annotation, default: object) -> Spec:
    return Spec(field.id, annotation, field.name, field.description, default, field.is_shared)


def _one_of(options: Iterable[str]) -> Annotation:
    return Literal[tuple(options)]

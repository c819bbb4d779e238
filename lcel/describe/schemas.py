"""Pydantic models of what a step takes, gives and reads from its config."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from lcel.base.config import RunnableConfig, resolve_config
from lcel.base.secrets import without_secrets
from lcel.combinators.generator import RunnableGenerator
from lcel.combinators.sequence import RunnableSequence
from lcel.core.runnable import Runnable
from lcel.describe.annotations import Annotation, keys_of
from lcel.describe.types import gives, takes

if TYPE_CHECKING:
    from pydantic import BaseModel


def input_model(step: Runnable, config: RunnableConfig | None) -> type[BaseModel]:
    return _model(_titled(step, 0).get_name("Input"), takes(step, resolve_config(config)))


def output_model(step: Runnable, config: RunnableConfig | None) -> type[BaseModel]:
    scope = resolve_config(config)
    return _model(_titled(step, -1).get_name("Output"), gives(step, scope, takes(step, scope)))


def config_model(step: Runnable, include: Sequence[str]) -> type[BaseModel]:
    from lcel.describe.pydantic import record

    standard = keys_of(RunnableConfig)
    fields: dict[str, tuple[Annotation, dict[str, Any]]] = {}
    for key in include:
        if key not in standard:
            raise ValueError(f"Got {key!r} in include, but a config's keys are {[*standard]}.")
        if key == "callbacks":  # Handlers are described by protocols, which pydantic cannot check.
            fields[key] = Any, {"default": None}
        elif key != "configurable":
            fields[key] = standard[key].annotation, {"default": None}
    configurable = {
        spec.id: (
            spec.annotation,
            {
                # The default is the step's own setting, which may be an API key.
                "default": without_secrets({spec.id: spec.default}).get(spec.id),
                "title": spec.name,
                "description": spec.description,
            },
        )
        for spec in step.config_specs
    }
    if configurable:
        fields["configurable"] = record("Configurable", configurable), {"default": None}
    return record(step.get_name("Config"), fields)


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    from lcel.describe.pydantic import Lenient

    return model.model_json_schema(schema_generator=Lenient)


def _model(name: str, annotation: Annotation) -> type[BaseModel]:
    from lcel.describe.pydantic import record, wrapper

    if not (keys := keys_of(annotation)):
        return wrapper(name, annotation)
    optional = {"default_factory": lambda: None}  # With a `default`, the schema would show it.
    fields = {}
    for field, key in keys.items():
        fields[field] = key.annotation, {} if key.required else optional
    return record(name, fields)


def _titled(step: Runnable, end: int) -> Runnable:
    """A pipe's schema goes by the name of the generator at that end of it, if one is there."""
    if not isinstance(step, RunnableSequence) or step.name:
        return step
    at_the_end = step.steps[end]
    return at_the_end if isinstance(at_the_end, RunnableGenerator) else step

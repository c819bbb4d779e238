"""The part of `Runnable` that says what a step is, without running it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from lcel.base.config import RunnableConfig
from lcel.core import fluent

if TYPE_CHECKING:
    from pydantic import BaseModel

    from lcel.combinators.configurable import ConfigurableFieldSpec
    from lcel.core.runnable import Runnable
    from lcel.describe import Graph


class Describable:
    """Names, types, schemas and drawings. The work is done in `lcel.describe`.

    A `config`, where a method takes one, chooses among configurable steps as it would in a call.
    """

    name: str | None = None

    def get_name(self, suffix: str | None = None, *, name: str | None = None) -> str:
        """The name that this step goes by in runs and drawings."""
        name = name or self.name or self._default_name()
        if not suffix:
            return name
        return name + suffix.title() if name[0].isupper() else f"{name}_{suffix.lower()}"

    def _default_name(self) -> str:
        return type(self).__name__

    @property
    def InputType(self) -> Any:
        """The annotation of what this step takes, or `Any`."""
        return fluent.describe.types.input_type(_step(self))

    @property
    def OutputType(self) -> Any:
        """The annotation of what this step gives, or `Any`."""
        return fluent.describe.types.output_type(_step(self))

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        """The keys that this step, and those inside it, read from `config["configurable"]`."""
        return fluent.describe.specs.config_specs(_step(self))

    # Schemas, which need the `pydantic` extra.

    @property
    def input_schema(self) -> type[BaseModel]:
        return self.get_input_schema()

    @property
    def output_schema(self) -> type[BaseModel]:
        return self.get_output_schema()

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """A pydantic model of the input: `InputType`, with the keys that the step reads."""
        return fluent.describe.schemas.input_model(_step(self), config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """A pydantic model of the output: `OutputType`, with the keys that the step makes."""
        return fluent.describe.schemas.output_model(_step(self), config)

    def config_schema(self, *, include: Sequence[str] | None = None) -> type[BaseModel]:
        """A pydantic model of the config: `config_specs`, and the standard keys in `include`."""
        return fluent.describe.schemas.config_model(_step(self), include or ())

    def get_input_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.get_input_schema(config))

    def get_output_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.get_output_schema(config))

    def get_config_jsonschema(self, *, include: Sequence[str] | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.config_schema(include=include))

    # Drawings.

    def get_graph(self, config: RunnableConfig | None = None) -> Graph:
        """The steps as nodes and edges, which can be drawn as Mermaid, ASCII art or a PNG."""
        return fluent.describe.sketch.graph_of(_step(self), config)

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        """In a notebook, a step shows as its picture."""
        return self.get_graph()._repr_mimebundle_()


def _step(mixin: Describable) -> Runnable:
    return cast("Runnable", mixin)

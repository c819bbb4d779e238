"""A tool's arguments: what the model is told about them, and how they are checked."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Annotated, Any, TypeAlias

from typing_extensions import is_typeddict

from lcel.base.extras import extra
from lcel.base.frozen import ReadOnlyDict, thawed
from lcel.base.hints import hints_of, unknown_in
from lcel.base.rows import is_row
from lcel.base.signatures import signature
from lcel.describe.annotations import keys_of
from lcel.describe.pydantic import portable
from lcel.llm.hidden import (
    BY_THE_CALLER,
    Hidden,
    hidden_by,
    hidden_fields,
    hidden_inside,
    optional_fields,
)
from lcel.llm.misspellings import refuse_slips
from lcel.llm.schemas import description_in, unrolled

with extra("pydantic"):
    from pydantic import BaseModel, ConfigDict, Field, create_model


_Fields: TypeAlias = dict[str, tuple[Any, Any]]
"""Each argument's type and default, as pydantic takes them: `...` stands for no default."""


class Arguments:
    """The parameters of `function`, or the fields of `schema` if that is given.

    `notes` describes parameters by name.
    """

    def __init__(
        self,
        name: str,
        description: str,
        function: Callable[..., object],
        schema: type | dict[str, Any] | None,
        notes: Mapping[str, str],
    ) -> None:
        self._name = name
        parameters = signature(function).parameters
        self._positional = [key for key, p in parameters.items() if p.kind is p.POSITIONAL_ONLY]
        if unknown := sorted(notes.keys() - parameters.keys()):
            raise ValueError(f"The docstring of {name} describes {unknown}, which it doesn't take.")
        own = _parameters_of(function)
        defaulted = [key for key, (_, default) in own.items() if default is not ...]
        fields = _fields_of(schema) if is_typeddict(schema) else own
        # The function gets these as they are supplied, without validation.
        self._unchecked = _hidden_among(fields) | _hidden_among(own)
        self._unchecked |= dict.fromkeys(_bound(function), Hidden("partial"))
        # What is left out of a `TypedDict` gets the function's default, if it has one.
        self._with_defaults = defaulted if is_typeddict(schema) else []
        if schema is None or is_typeddict(schema):
            asked = {key: field for key, field in fields.items() if key not in self._unchecked}
            is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
            schema = _model(name, description, asked, notes, is_open)
        elif not isinstance(schema, dict) and not hasattr(schema, "model_validate"):
            raise TypeError(
                f"{name} got args_schema={schema!r}. Pass a pydantic 2 model, a TypedDict or a "
                "JSON Schema, or leave it out to use the function's annotations."
            )
        self.schema: Any = schema
        self.hidden: dict[str, Hidden] = dict.fromkeys(_left_out(own, schema), BY_THE_CALLER)
        """Each key that a model is not told about, and cannot set."""
        self.hidden |= hidden_fields(schema, self._unchecked) | self._unchecked
        self._optional = {*defaulted, *optional_fields(schema)}
        self._refuse_nested_marks()

    def _refuse_nested_marks(self) -> None:
        for key, field in getattr(self.schema, "model_fields", {}).items():
            if key in self.hidden:
                continue
            if inner := next(hidden_inside(field.annotation, set()), None):
                raise TypeError(
                    f"{inner} is marked as hidden, but it is inside the argument {key!r} of "
                    f"{self._name}, which a model sets. Make it a parameter of the tool itself."
                )

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        """What the model is told, which is nothing of the arguments that others supply."""
        schema = self.schema if isinstance(self.schema, dict) else self._schema_of_the_model()
        schema = unrolled(schema)
        properties = schema.get("properties", {})
        shown = {key: each for key, each in properties.items() if key not in self.hidden}
        if not self.hidden:
            return {**schema, "properties": shown}
        required = [key for key in schema.get("required", ()) if key not in self.hidden]
        return {**schema, "properties": shown, "required": required}

    def _schema_of_the_model(self) -> dict[str, Any]:
        """A hidden field may be of a type that has no JSON form, such as a store."""
        hidden: dict[str, Any] = {
            key: (Any, None) for key in self.schema.model_fields if key in self.hidden
        }
        model = self.schema
        name = self.schema.__name__
        if hidden:
            model = create_model(name, __base__=model, __doc__=model.__doc__, **hidden)
        schema: dict[str, Any] = model.model_json_schema()
        return schema

    def checked(
        self, given: object, config: Callable[[], object], call_id: str | None
    ) -> tuple[list[Any], dict[str, Any]]:
        """What to call the function with. It raises `ValueError` if an argument is bad."""
        row = {key: thawed(value) for key, value in self._as_row(given).items()}
        # A message's arguments are read-only, so a program that supplies a hidden one has copied
        # them. If they are still the message's own, any hidden key in them is the model's doing.
        is_the_models = type(given) is ReadOnlyDict
        for key, (source, _) in self.hidden.items():
            if source == "config":
                row[key] = config()
            elif source == "call id" and call_id is not None:
                row[key] = call_id
            elif is_the_models or (source == "partial" and call_id is not None):
                row.pop(key, None)
            elif source == "caller" and call_id is not None and key in row:
                self._refuse_if_optional(key)
        supplied = {key: row[key] for key in self._unchecked if key in row}
        if isinstance(self.schema, dict):
            values = row
        else:
            undeclared = supplied.keys() - self.schema.model_fields.keys()
            values = self._validated({key: row[key] for key in row if key not in undeclared})
        values |= supplied
        return [values.pop(key) for key in self._positional], values

    def _refuse_if_optional(self, key: str) -> None:
        """Refuse a hidden argument that the model may have set.

        A program has to supply one with no default, and so overwrites the model's. With a default
        it need not, so the value in a copied call could be anyone's.
        """
        if key in self._optional:
            raise ValueError(
                f"A call of {self._name} has the hidden argument {key!r}, and it may be the model "
                "that put it there. If your program supplies it, take away its default."
            )

    def _as_row(self, given: object) -> Mapping[str, Any]:
        if is_row(given):
            return given
        if isinstance(given, BaseModel) and type(given) is self.schema:
            return given.model_dump(by_alias=True)
        names = list(self.json_schema["properties"])
        if isinstance(given, str):  # Bare text is the first argument.
            return dict.fromkeys(names[:1], given)
        raise ValueError(
            f"{self._name} needs a tool call or a dict of its arguments ({', '.join(names)}), "
            f"but got a {type(given).__name__}. After a model, pass it each of reply.tool_calls."
        )

    def _validated(self, row: dict[str, Any]) -> dict[str, Any]:
        valid = self.schema.model_validate(row)
        refuse_slips(self._name, row, valid, self.hidden)
        values = {}
        for key, value in BaseModel.__iter__(valid):  # The model's own may give something else.
            name = key.removeprefix(_STAND_IN)
            if name in row or name not in self._with_defaults:
                values[name] = value
        return values


_STAND_IN = "argument__"
"""Begins the name of a field whose argument's own name is one that pydantic keeps for itself."""


def _model(
    name: str,
    description: str,
    fields: _Fields,
    notes: Mapping[str, str],
    is_open: bool,
) -> type[BaseModel]:
    definitions: dict[str, Any] = {}
    for key, (hint, default) in fields.items():
        if unknown := unknown_in(hint):
            raise TypeError(
                f"The argument {key!r} of {name} has the type {unknown[0]}, which is needed to "
                "describe and check it. Import or define it at the top of the module, and not "
                "under TYPE_CHECKING."
            )
        note = description_in(hint) or notes.get(key)
        hint = portable(hint)
        if note:
            hint = Annotated[hint, Field(description=note)]
        if key.startswith(("_", "model_")) or key == "Config" or hasattr(BaseModel, key):
            hint = Annotated[hint, Field(alias=key)]
            key = _STAND_IN + key
        definitions[key] = hint, default
    config = ConfigDict(arbitrary_types_allowed=True, extra="allow" if is_open else "ignore")
    return create_model(name, __config__=config, __doc__=description, **definitions)


def _parameters_of(function: Callable[..., object]) -> _Fields:
    fields = {}
    hints = hints_of(function)
    for key, each in signature(function).parameters.items():
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            default = ... if each.default is each.empty else each.default
            fields[key] = hints.get(key, Any), default
    return fields


def _fields_of(row: object) -> _Fields:
    fields = {}
    for name, key in keys_of(row).items():
        fields[name] = key.annotation, ... if key.required else None
    return fields


def _hidden_among(fields: _Fields) -> dict[str, Hidden]:
    marks = {key: hidden_by(hint) for key, (hint, _) in fields.items()}
    return {key: hidden for key, hidden in marks.items() if hidden}


def _left_out(parameters: Mapping[str, object], schema: Any) -> list[str]:
    """The parameters that a schema does not list. One that lists nothing says nothing."""
    if isinstance(schema, dict):
        listed = unrolled(schema).get("properties", parameters)
    else:
        listed = [key.removeprefix(_STAND_IN) for key in schema.model_fields]
    return [key for key in parameters if key not in listed]


def _bound(function: Any) -> list[str]:
    """The keywords that `partial` has bound, also under a decorator."""
    function = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    return [*function.keywords, *_bound(function.func)] if isinstance(function, partial) else []

"""A tool's arguments: what the model is told about them, and how they are checked."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from lcel.base.extras import extra
from lcel.describe.pydantic import portable
from lcel.llm import foreign
from lcel.llm.schemas import description_in, unrolled

with extra("pydantic"):
    from pydantic import BaseModel, ConfigDict, Field, create_model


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
        parameters = inspect.signature(function).parameters
        hints = _hints(function, parameters)
        self._positional = [key for key, p in parameters.items() if p.kind is p.POSITIONAL_ONLY]
        self._supplied = {key: by for key, hint in hints.items() if (by := _supplier(hint))}
        self._supplied |= dict.fromkeys(_bound(function), "partial")
        self.hidden = {key: hints.get(key) for key in self._supplied}
        """The annotations of the parameters that a model is not told about."""
        fields = {
            key: (hints.get(key, Any), ... if each.default is each.empty else each.default)
            for key, each in parameters.items()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        if unknown := sorted(notes.keys() - parameters.keys()):
            raise ValueError(f"The docstring of {name} describes {unknown}, which it doesn't take.")
        if schema is None or is_typeddict(schema):
            fields = _fields_of(schema) if isinstance(schema, type) else fields
            asked = {key: field for key, field in fields.items() if key not in self._supplied}
            schema = _model(name, description, asked, notes, is_open)
        elif not isinstance(schema, dict) and not hasattr(schema, "model_validate"):
            raise TypeError(
                f"{name} got args_schema={schema!r}. Pass a pydantic 2 model, a TypedDict or a "
                "JSON Schema, or leave it out to use the function's annotations."
            )
        self.schema: Any = schema

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        """What the model is told, which is nothing of the arguments that others supply."""
        schema = self.schema if isinstance(self.schema, dict) else self.schema.model_json_schema()
        schema = unrolled(schema)
        hidden = self._supplied.keys() | {
            key
            for key, field in getattr(self.schema, "model_fields", {}).items()
            if _supplier(field.rebuild_annotation())
        }
        shown = {k: each for k, each in schema.get("properties", {}).items() if k not in hidden}
        required = [key for key in schema.get("required", ()) if key not in hidden]
        return {**schema, "properties": shown} | ({"required": required} if hidden else {})

    def checked(
        self, given: object, config: Callable[[], object], call_id: str | None
    ) -> tuple[list[Any], dict[str, Any]]:
        """What to call the function with. It raises `ValueError` if an argument is bad."""
        row = dict(self._as_row(given))
        supplied = {}
        for key, supplier in self._supplied.items():
            if supplier == "config":
                supplied[key] = config()
            elif supplier == "call id" and call_id is not None:
                row[key] = supplied[key] = call_id
            elif supplier == "partial" and call_id is not None:
                row.pop(key, None)
            elif key in row:
                supplied[key] = row[key]
        values = (row if isinstance(self.schema, dict) else self._validated(row)) | supplied
        return [values.pop(key) for key in self._positional], values

    def _as_row(self, given: object) -> Mapping[str, Any]:
        if isinstance(given, Mapping) and getattr(given, "_is_row", True):
            return given
        if isinstance(given, BaseModel) and type(given) is self.schema:
            return given.model_dump(by_alias=True)
        names = list(self.json_schema["properties"])
        if isinstance(given, str):
            return dict.fromkeys(names[:1], given)
        raise ValueError(
            f"{self._name} needs a tool call or a dict of its arguments ({', '.join(names)}), "
            f"but got a {type(given).__name__}. After a model, pass it each of reply.tool_calls."
        )

    def _validated(self, row: dict[str, Any]) -> dict[str, Any]:
        valid, fields = self.schema.model_validate(row), self.schema.model_fields
        names = {key: field.alias or key for key, field in fields.items()}
        # Other keys are ignored, as a prompt ignores them. But a slip must not pass for a default.
        unset = [names[key] for key in fields if key not in valid.model_fields_set]
        for key in row.keys() - names.values() - valid.model_fields_set if unset else ():
            for meant in get_close_matches(str(key).lower(), unset, 1, 0.8):
                raise ValueError(f"{self._name} has no argument {key!r}. Did you mean {meant!r}?")
        if unset and not valid.model_fields_set and (unknown := row.keys() - self._supplied.keys()):
            raise ValueError(f"{self._name} takes none of {sorted(unknown)}. It takes {unset}.")
        return {(names[key] if key.startswith(_STAND_IN) else key): each for key, each in valid}


_STAND_IN = "argument__"
"""Begins the name of a field whose argument's own name is one that pydantic keeps for itself."""


def _model(
    name: str,
    description: str,
    fields: Mapping[str, tuple[Any, Any]],
    notes: Mapping[str, str],
    is_open: bool,
) -> type[BaseModel]:
    definitions: dict[str, Any] = {}
    for key, (hint, default) in fields.items():
        note = description_in(hint) or notes.get(key)
        hint = Annotated[portable(hint), Field(description=note)] if note else portable(hint)
        if key.startswith(("_", "model_")) or key == "Config" or hasattr(BaseModel, key):
            key, hint = _STAND_IN + key, Annotated[hint, Field(alias=key)]
        definitions[key] = hint, default
    config = ConfigDict(arbitrary_types_allowed=True, extra="allow" if is_open else "ignore")
    return create_model(name, __config__=config, __doc__=description, **definitions)


def _fields_of(row: Any) -> dict[str, tuple[Any, Any]]:
    fields = {}
    for key, hint in get_type_hints(row, include_extras=True).items():
        optional = get_origin(hint) is NotRequired or key in row.__optional_keys__
        hint = get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint
        fields[key] = hint, None if optional else ...
    return fields


def _hints(function: Any, parameters: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
    """The parameters' types. That of the result is left alone, as it need not be importable."""
    written = {key: p.annotation for key, p in parameters.items() if p.annotation is not p.empty}
    module = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    return get_type_hints(SimpleNamespace(__annotations__=written), module, include_extras=True)


def _bound(function: object) -> list[str]:
    return [*function.keywords, *_bound(function.func)] if isinstance(function, partial) else []


def _supplier(hint: object) -> str | None:
    if any(getattr(each, "__name__", "") == "RunnableConfig" for each in (hint, *get_args(hint))):
        return "config"
    return foreign.injection(hint)


_ARGUMENTS = "(?:Keyword )?(?:Args|Arguments)|Param(?:eter)?s"
_LEFT_OUT = "Returns?|Yields|Raises|Examples?|"  # Or a field of Sphinx's, which has no title.
_PARTS = re.compile(
    rf"""^(?=:\w|[A-Z][\w ]*:[ ]*$|(?i:{_ARGUMENTS}|{_LEFT_OUT}):)"""  # A section begins,
    r"""|(?<=\n\n)(?=\S)(?!\w+ *(?:\(.*\))?: )""",  # or a paragraph that is no entry of one.
    re.M,
)


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    r"""The summary of a docstring in Google's or Sphinx's style, and what it says of each argument.

    >>> read_docstring("Add.\n\nArgs:\n    a (int): The\n        first.\n\nReturns:\n    A sum.")
    ('Add.', {'a': 'The first.'})
    """
    summary, entries = "", ""
    for part in _PARTS.split(text):
        title, _, body = part.partition(":")
        if re.fullmatch(_ARGUMENTS, title, re.I):
            entries += f"\n{inspect.cleandoc(body)}"
        elif field := re.fullmatch(r":param (?:.+ )?(\w+):(.*)", part, re.S):
            entries += f"\n{field[1]}:{field[2]}"
        elif not re.fullmatch(_LEFT_OUT, title, re.I):
            summary += part
    _, *parts = re.split(r"(?m)^(?:[-*] )?\**(\w+) *(?:\(.*?\))?:", entries)
    notes = {key: " ".join(note.split()) for key, note in zip(parts[::2], parts[1::2])}
    return " ".join(summary.strip().split("\n\n")), notes

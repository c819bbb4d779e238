"""Tools and output formats, as OpenAI's chat API wants them described."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from lcel.llm.schemas import json_schema, unrolled
from lcel.llm.tools import StructuredTool


def offering(tools: Sequence[object], choice: object, strict: bool | None) -> dict[str, Any]:
    """The `tools` and `tool_choice` of a request."""
    if not isinstance(tools, list | tuple):
        raise TypeError(f"Tools come in a list, but got {tools!r}. Write bind_tools([tool]).")
    described = [_strictly(tool) if strict else tool for tool in map(_tool, tools)]
    names = [each["function"]["name"] for each in described if "function" in each]
    if len(set(names)) < len(names):
        raise ValueError(f"Two of the tools {names} share a name, so a call could mean either.")
    if choice in names:
        choice = {"type": "function", "function": {"name": choice}}
    elif choice is True or choice == "any":
        choice = "required"
    elif isinstance(choice, str) and choice not in ("auto", "none", "required"):
        raise ValueError(f"Got tool_choice={choice!r}. Use 'auto', 'none', 'required' or {names}.")
    return {"tools": described or None, "tool_choice": choice or None}


def _tool(tool: Any) -> dict[str, Any]:
    match tool:
        case {"name": str()} if "type" not in tool:
            return {"type": "function", "function": dict(tool)}
        case {"type": str(kind)} if kind != "object":
            return dict(tool)
        case type() | {"title": str()}:
            schema = _schema(tool)
            return _function(_name(schema["title"]), schema.get("description", ""), schema)
        case object(name=str(name), description=str(description), tool_call_schema=arguments):
            return _function(name, description, _schema(arguments))
    if callable(tool):
        return _tool(StructuredTool(tool))
    raise TypeError(
        f"Got {reprlib.repr(tool)} as a tool. Pass a tool, a function with a docstring, "
        "a pydantic model, or a JSON Schema with a title."
    )


def _strictly(tool: dict[str, Any]) -> dict[str, Any]:
    if "function" not in tool:
        return tool
    return {**tool, "function": {**_closed(tool["function"]), "strict": True}}


def _closed(schema: Any) -> Any:
    """A strict schema requires each property of every object, and allows no other."""
    if isinstance(schema, list):
        return [*map(_closed, schema)]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    if isinstance(closed.get("$ref"), str) and len(closed) > 1:  # A reference must stand alone.
        closed["anyOf"] = [{"$ref": closed.pop("$ref")}]
    if closed.get("type") == "object" and "properties" in closed:
        closed |= {"required": [*closed["properties"]], "additionalProperties": False}
    return closed


def _function(name: str, description: str, schema: Mapping[str, Any]) -> dict[str, Any]:
    parameters = {key: each for key, each in schema.items() if key not in ("title", "description")}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def response_format(kind: type | Mapping[str, Any]) -> dict[str, Any]:
    """What asks a server for JSON that fits `kind`."""
    schema = _schema(kind)
    name = _name(schema.get("title", "reply"))
    return {"type": "json_schema", "json_schema": {"name": name, "schema": schema}}


def _name(title: str) -> str:
    """As the API allows it."""
    return re.sub(r"[^\w-]", "_", title, flags=re.ASCII)[:64]


def _schema(kind: type | Mapping[str, Any]) -> dict[str, Any]:
    return unrolled(dict(kind) if isinstance(kind, Mapping) else json_schema(kind))

"""A chat, tools and output formats, as OpenAI's chat API wants them in a request."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from lcel.base.interop import their
from lcel.core.runnable import is_runnable
from lcel.llm.conversions import MessageLike, convert_to_openai_messages
from lcel.llm.hidden import hidden_fields
from lcel.llm.schemas import can_be_strict, json_schema, strict_form, unrolled
from lcel.llm.tools import StructuredTool, hidden_arguments, tool_in

_NO_ANSWER: Final = "This call was not answered, and whether it ran is not known."
_REASONING_MODEL: Final = re.compile(r"o\d|gpt-[5-9]")


def body(chat: Sequence[MessageLike], settings: Mapping[str, Any]) -> dict[str, Any]:
    request = {"messages": [*_answered(convert_to_openai_messages(chat))], **settings}
    if not request.get("tools"):  # Servers refuse these without tools.
        request.pop("tool_choice", None)
        request.pop("parallel_tool_calls", None)
    # OpenAI's reasoning models refuse `max_tokens`. Other servers may ignore its newer name.
    if "max_tokens" in request and _REASONING_MODEL.match(request["model"]):
        request.setdefault("max_completion_tokens", request.pop("max_tokens"))
    return request


def limit_in(settings: Mapping[str, Any]) -> int | None:
    """The most tokens that a request asks for."""
    given = {**settings, **(settings.get("extra_body") or {})}
    return given.get("max_completion_tokens") or given.get("max_tokens")


def _answered(chat: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The chat with each call followed at once by an answer, as a server refuses any other.

    An answer that came later is moved up, and for one that never came a note is sent.
    """
    turns: list[list[dict[str, Any]]] = []
    asked_in: dict[str, list[dict[str, Any]]] = {}
    for message in chat:
        if message.get("tool_call_id") in asked_in:
            asked_in[message["tool_call_id"]].append(message)
        else:
            turns.append([message])
            asked_in |= {call["id"]: turns[-1] for call in message.get("tool_calls", ())}
    for first, *answers in turns:
        yield first
        yield from answers
        if first is chat[-1]:  # Its calls may yet be answered, as the chat has not gone on.
            return
        answered = {answer["tool_call_id"] for answer in answers}
        for call in first.get("tool_calls", ()):
            if call["id"] not in answered:
                yield {"role": "tool", "content": _NO_ANSWER, "tool_call_id": call["id"]}


def offering(tools: Sequence[object], choice: object, strict: bool | None) -> dict[str, Any]:
    """The `tools` and `tool_choice` of a request."""
    if not isinstance(tools, list | tuple):
        raise TypeError(f"Tools come in a list, but got {tools!r}. Write bind_tools([tool]).")
    described = [*map(_tool, tools)]
    if strict:
        described = [*map(_strictly, described)]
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
    match tool_in(tool):
        case {"toolSpec": {"inputSchema": {"json": schema}, **rest}}:  # Bedrock's form.
            return _tool({**rest, "parameters": schema})
        case (
            {"name": str(name), "input_schema": schema, **rest}  # Anthropic's.
            | {"name": str(name), "inputSchema": schema, **rest}  # The Model Context Protocol's.
            | {"name": str(name), "schema": schema, **rest}  # That of a response format.
            | {"name": str(name), "parameters": schema, "type": "function", **rest}
        ):
            return _tool({"name": name, "parameters": schema, **_picked(rest)})
        case {"name": str()} if "type" not in tool:
            return {"type": "function", "function": dict(tool)}
        case {"type": str(kind)} if kind != "object":
            return dict(tool)
        case type() | {"title": str()}:
            schema = _without(_schema(tool), hidden_fields(tool, {}))
            return _function(_name(schema["title"]), schema.get("description", ""), schema)
        case object(name=str(name), description=str(description), tool_call_schema=_) as inner:
            return _function(name, description, _without(_offered(inner), hidden_arguments(tool)))
    if callable(tool) and not is_runnable(tool):
        return _tool(StructuredTool(tool))
    raise TypeError(
        f"Got {reprlib.repr(tool)} as a tool. Pass a tool, a function with a docstring, "
        "a pydantic model, or a JSON Schema with a title."
    )


def _picked(fields: Mapping[Any, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in ("description", "strict") if key in fields}


def _offered(tool: Any) -> dict[str, Any]:
    if isinstance(tool, their("tools.simple", "Tool")) and not tool.args_schema:
        text = {"__arg1": {"type": "string"}}  # It takes one text, under any name.
        return {"type": "object", "properties": text, "required": [*text]}
    return _schema(tool.tool_call_schema)


def _without(schema: dict[str, Any], hidden: Mapping[str, object]) -> dict[str, Any]:
    if hidden.keys().isdisjoint(schema.get("properties", ())):
        return schema
    shown = {key: each for key, each in schema["properties"].items() if key not in hidden}
    required = [key for key in schema.get("required", ()) if key in shown]
    return {**schema, "properties": shown, "required": required}


def _strictly(tool: dict[str, Any]) -> dict[str, Any]:
    if "function" not in tool:
        return tool
    function = {**tool["function"], "strict": True}
    if "parameters" in function:
        function["parameters"] = strict_form(function["parameters"])
    return {**tool, "function": function}


def _function(name: str, description: str, schema: Mapping[str, Any]) -> dict[str, Any]:
    parameters = {key: each for key, each in schema.items() if key not in ("title", "description")}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def response_format(kind: Any) -> dict[str, Any]:
    """What asks a server for JSON that fits `kind`."""
    match kind:
        case {"type": "json_schema", "json_schema": _}:
            return dict(kind)
        case {"name": str(), "schema": _}:
            return {"type": "json_schema", "json_schema": dict(kind)}
        case {"type": "function", "function": function}:
            return response_format(function)
        case {"name": str(name), "parameters": schema} | {
            "name": str(name),
            "input_schema": schema,
        }:
            return response_format({"title": name, **schema, **_picked(kind)})
    schema = _schema(kind)
    named: dict[str, Any] = {"name": _name(schema.get("title", "reply")), "schema": schema}
    is_a_model = hasattr(kind, "model_fields")
    if schema.pop("strict", False) or (is_a_model and can_be_strict(schema)):
        named |= {"schema": strict_form(schema), "strict": True}
    return {"type": "json_schema", "json_schema": named}


def _name(title: str) -> str:
    """`title` as a name that the API allows: at most 64 letters, digits, `_` and `-`."""
    return re.sub(r"[^\w-]", "_", title, flags=re.ASCII)[:64]


def _schema(kind: type | Mapping[str, Any]) -> dict[str, Any]:
    return unrolled(dict(kind) if isinstance(kind, Mapping) else json_schema(kind))

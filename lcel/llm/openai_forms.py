"""Content blocks and tool calls, to and from the forms that OpenAI's chat API has for them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Final

EXTRAS: Final = "tool_call_extras"
"""In `additional_kwargs`: by id, what a server sent with a call and wants to get back."""

_REASONING: Final = ("reasoning_content", "reasoning", "reasoning_details")
_CALL_BLOCKS: Final = ("tool_call", "tool_use")
_MEDIA: Final = ("image", "audio", "file", "document")
_BLOCK_KEYS: Final = frozenset(
    {"id", "index", "extras", "metadata", "cache_control", "annotations", "citations"}
    | {"mime_type", "filename", "detail"}
)


def from_openai_call(call: Mapping[str, Any]) -> dict[str, Any]:
    """A tool call, or a fragment of one, with its `args` as text."""
    function = call.get("function") or call.get("custom") or {}
    args = function.get("arguments", function.get("input"))
    return {
        "name": function.get("name"),
        "args": json.dumps(args) if isinstance(args, dict) else args,
        "id": call.get("id"),
        "index": call.get("index"),
    }


def extras_of(calls: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The part of `additional_kwargs` for what `from_openai_call` leaves out."""
    known = ("id", "index", "function", "custom")
    extras = {}
    for call in calls:
        more = {key: each for key, each in call.items() if key not in known}
        more = {key: each for key, each in more.items() if each not in (None, "function")}
        if more:
            extras[call.get("id") or ""] = more
    return {EXTRAS: extras} if extras else {}


def tool_turn(reply: Any) -> dict[str, Any]:
    """A reply's calls, wherever in it they stand, with the reasoning that the server gave."""
    more = reply.additional_kwargs
    calls = _calls_in(reply)
    if not calls:
        return {}
    extras = more.get(EXTRAS, {})
    without_id = extras.get("", {})  # Those of a call that came with no id, and got one from us.
    sent = [_openai_call(call, extras.get(call.get("id"), without_id)) for call in calls]
    return {"tool_calls": sent, **{key: more[key] for key in _REASONING if key in more}}


def _calls_in(reply: Any) -> list[Mapping[str, Any]]:
    """From the first place that has any. The others hold copies, which an edit leaves stale."""
    if calls := [*reply.tool_calls, *reply.invalid_tool_calls]:
        return calls
    blocks = () if isinstance(reply.content, str) else reply.content
    for block in blocks:
        if isinstance(block, dict) and block.get("type") in _CALL_BLOCKS:
            calls.append({"args": block.get("input", {}), **block})
    return calls or [*map(from_openai_call, reply.additional_kwargs.get("tool_calls") or ())]


def _openai_call(call: Mapping[str, Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    args = call["args"]
    text = json.dumps(args, ensure_ascii=False) if isinstance(args, dict) else args
    kind, key = ("custom", "input") if extras.get("type") == "custom" else ("function", "arguments")
    id = call.get("id") or ""
    return {**extras, "type": kind, "id": id, kind: {"name": call["name"], key: text}}


def is_block(value: object) -> bool:
    """Whether a dict is a content block, and not a record that happens to have such a `type`."""
    match value:
        case {"type": "text", "text": str(), **rest}:
            return rest.keys() <= _BLOCK_KEYS
        case {"type": "image_url", "image_url": _} | {"type": "input_audio", "input_audio": _}:
            return True
        case {"type": "file", "file": {"file_data": _} | {"file_id": _}}:
            return True
        case {"type": "search_result", "source": _, "content": list()}:
            return True
        case {"type": str(kind), "source": {"type": _}} | {"type": str(kind), "source_type": _}:
            return kind in _MEDIA
        case {"type": "image", "url": _, **rest}:
            return rest.keys() <= _BLOCK_KEYS
        case {"type": str(kind), "file_id": _, **rest}:
            return kind in _MEDIA and rest.keys() <= _BLOCK_KEYS
        case {"type": str(kind), "base64": _, "mime_type": _, **rest}:
            return kind in _MEDIA and rest.keys() <= _BLOCK_KEYS
    return False


def openai_content(content: str | list[Any]) -> object:
    """Blocks of reasoning are not sent back, and tool calls go in a field of their own."""
    if isinstance(content, str):
        return content
    own = ("reasoning", "thinking", "redacted_thinking", *_CALL_BLOCKS)
    kept = (each for each in content if isinstance(each, str) or each.get("type") not in own)
    return [*map(_openai_block, kept)] or ""


def _openai_block(block: str | dict[str, Any]) -> dict[str, Any]:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    match _flattened(block):
        case {"type": "text-plain", "text": text} | {"source_type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image", "url": url, **rest}:
            return _image(url, rest)
        case {"type": "image_url", "image_url": str(url), **rest}:
            return _image(url, rest)
        case {"type": "image", "base64": data, "mime_type": mime_type, **rest}:
            return _image(f"data:{mime_type};base64,{data}", rest)
        case {"type": "audio", "base64": data, "mime_type": mime_type}:
            kind = mime_type.lower().rpartition("/")[2].removeprefix("x-").replace("mpeg", "mp3")
            return {"type": "input_audio", "input_audio": {"data": data, "format": kind}}
        case {"type": "file" | "document", "base64": data, "mime_type": mime_type, **rest}:
            named = {"filename": rest["filename"]} if "filename" in rest else {}
            return {
                "type": "file",
                "file": {"file_data": f"data:{mime_type};base64,{data}"} | named,
            }
        case {"type": "file", "file_id": id} | {"type": "file", "source_type": "id", "id": id}:
            return {"type": "file", "file": {"file_id": id}}
        case {"type": "image" | "audio" | "file" as kind} if kind not in block:
            raise ValueError(
                f"The chat completions API has no form for this {kind} block, which has the keys "
                f"{list(block)}. Give it 'base64' and 'mime_type'."
            )
    return {key: value for key, value in block.items() if key != "index"}


def _image(url: str, block: Mapping[str, Any]) -> dict[str, Any]:
    detail = {"detail": block["detail"]} if "detail" in block else {}
    return {"type": "image_url", "image_url": {"url": url, **detail}}


def _flattened(block: dict[str, Any]) -> dict[str, Any]:
    """LangChain's older blocks and Anthropic's, with the keys of LangChain's standard ones."""
    inner = (block.get(key) for key in ("source", "metadata", "extras"))
    flat = {key: each for part in inner if isinstance(part, dict) for key, each in part.items()}
    names = {"data": "base64", "media_type": "mime_type"}
    return {names.get(key, key): each for key, each in (flat | block).items()}

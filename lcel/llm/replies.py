"""Reading what a chat completions server sends, whole or as a stream."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, Final
from uuid import uuid4

from lcel.base.extras import extra
from lcel.llm.chunks import FAILED, OUT_OF_TOKENS, AIMessageChunk, cut_short, read_calls
from lcel.llm.messages import AIMessage, text_of
from lcel.llm.openai_forms import extras_of, from_openai_call

with extra("openai"):
    import openai

_SEVERAL: Final = "The server gave several replies to one input. Leave n at 1."
_INPUT_DETAILS: Final = {
    "audio": "audio_tokens",
    "cache_read": "cached_tokens",
    "cache_creation": "cache_write_tokens",
}
_OUTPUT_DETAILS: Final = {"audio": "audio_tokens", "reasoning": "reasoning_tokens"}


def _new_id() -> str:
    """Servers repeat their ids, and in a chat a message replaces another that has its id."""
    return str(uuid4())


def message_in(response: Any, limit: int | None) -> AIMessage:
    """The reply in the SDK's raw response. `limit` is the request's `max_tokens`."""
    completion = response.parse()
    reply = completion.to_dict(warnings=False) if hasattr(completion, "to_dict") else completion
    _raise_if_failed(reply, response.http_request)
    match reply:
        case {"choices": [{"message": dict(said)}]}:
            id = _new_id()
            about = _about(reply)
            if _has_text(said):
                _note_if_reached(limit, about)
            pieces = map(from_openai_call, said.get("tool_calls") or ())
            calls = read_calls(pieces, about["response_metadata"], id)
            return AIMessage(**_said(said), **calls, **about, id=id)
        case {"choices": [_, _, *_]}:
            raise ValueError(_SEVERAL)
    raise ValueError(
        f"The server's answer has no reply in it: {reprlib.repr(reply)}. "
        "Is base_url that of a chat completions API? It usually ends in /v1."
    )


def _raise_if_failed(reply: object, request: Any) -> None:
    """Raise an error in the body. A gateway has sent status 200 before its model fails."""
    match reply:
        case {"error": error} if error:
            pass
        case {"choices": [{"error": error}, *_]} if error:
            pass
        case {"choices": [{"finish_reason": reason}, *_]} if reason in FAILED:
            error = f"its finish_reason is {reason!r}."
        case {"object": "error"}:
            error = reply
        case _:
            return
    raise openai.APIError(f"The server failed to reply: {error}", request, body=error)


def _said(message: Mapping[str, Any]) -> dict[str, Any]:
    known = ("role", "content", "tool_calls")
    others = {key: value for key, value in message.items() if value and key not in known}
    others |= extras_of(message.get("tool_calls") or ())
    return {"content": message.get("content") or "", "additional_kwargs": others}


def _about(reply: Mapping[str, Any]) -> dict[str, Any]:
    choice = reply["choices"][0]
    usage = reply.get("usage")
    about = {
        "id": reply.get("id"),
        "model_name": reply.get("model"),
        "finish_reason": choice.get("finish_reason"),
        "logprobs": choice.get("logprobs"),
        "token_usage": usage,
    }
    return {
        "response_metadata": {key: value for key, value in about.items() if value},
        "usage_metadata": usage and _tokens(usage),
    }


def _has_text(message: Mapping[str, Any]) -> bool:
    return bool(text_of(message.get("content") or "").strip())


def _note_if_reached(limit: int | None, about: dict[str, Any]) -> None:
    """Note it if the reply ends at the program's own limit, so that a parser lets it pass.

    A full context gives the same finish reason, so only the count of tokens tells them apart.
    """
    metadata = about["response_metadata"]
    usage = about["usage_metadata"]
    if not limit or cut_short(metadata) not in OUT_OF_TOKENS:
        return
    if not usage or usage["output_tokens"] >= limit:
        metadata["max_tokens"] = limit


def _tokens(usage: Mapping[str, Any]) -> dict[str, Any]:
    read = usage.get("prompt_tokens") or 0
    written = usage.get("completion_tokens") or 0
    tokens = {
        "input_tokens": read,
        "output_tokens": written,
        "total_tokens": usage.get("total_tokens") or read + written,
    }
    if details := _renamed(usage.get("prompt_tokens_details") or {}, _INPUT_DETAILS):
        tokens["input_token_details"] = details
    if details := _renamed(usage.get("completion_tokens_details") or {}, _OUTPUT_DETAILS):
        tokens["output_token_details"] = details
    return tokens


def _renamed(counts: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, int]:
    return {ours: counts[key] for ours, key in names.items() if counts.get(key) is not None}


class Streamed:
    """The chunks of one reply. The last has the finish reason and the usage, once each."""

    def __init__(self, request: Any, limit: int | None) -> None:
        self._request = request
        self._limit = limit
        self._id = _new_id()
        self._has_text = False
        self._reply: dict[str, Any] = {}
        self._logprobs: dict[str, list[Any]] = {}

    def add(self, event: Any) -> Iterator[AIMessageChunk]:
        fields = event.to_dict(warnings=False)
        _raise_if_failed(fields, self._request)
        choices = fields.pop("choices", None) or [{}]  # The event with the usage has none.
        self._reply |= {key: value for key, value in fields.items() if value}
        if any(choice.get("index") for choice in choices):
            raise ValueError(_SEVERAL)
        for kind, tokens in (choices[0].get("logprobs") or {}).items():
            self._logprobs.setdefault(kind, []).extend(tokens or ())
        if choices[0].get("finish_reason"):
            self._reply["choices"] = [{**choices[0], "logprobs": self._logprobs}]
        delta = choices[0].get("delta") or {}
        calls = [*map(from_openai_call, delta.get("tool_calls") or ())]
        said = _said(delta)
        self._has_text = self._has_text or _has_text(delta)
        if calls or any(said.values()):  # Until something is said, a retry can still step in.
            yield AIMessageChunk(**said, tool_call_chunks=calls, id=self._id)

    def finish(self) -> Iterator[AIMessageChunk]:
        if "choices" not in self._reply:
            cut = "The stream ended before the reply did: the server gave no finish_reason."
            raise openai.APIConnectionError(message=cut, request=self._request)
        about = _about(self._reply)
        if self._has_text:
            _note_if_reached(self._limit, about)
        yield AIMessageChunk("", **about, id=self._id)

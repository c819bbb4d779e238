"""The pieces of a streamed reply, and how they add up."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Final, Literal

from lcel.base.chunks import JOINS
from lcel.base.frozen import frozen
from lcel.llm import json_slips
from lcel.llm.messages import NO_ITEMS, AIMessage, Content, GivenContent, is_our


class AIMessageChunk(AIMessage):
    """A piece of a reply. Pieces add up with `+`, and many at once with `lcel.add`.

    >>> (AIMessageChunk("Hel") + AIMessageChunk("lo")).content
    'Hello'

    `tool_calls` is read from `tool_call_chunks`, with the arguments as far as they have come. Once
    there is a `finish_reason`, a call that is still unfinished is one of `invalid_tool_calls`.
    """

    __slots__ = ()
    type: Literal["AIMessageChunk"] = "AIMessageChunk"  # type: ignore[assignment]

    def __init__(
        self,
        content: GivenContent,
        *,
        tool_call_chunks: Iterable[Mapping[str, Any]] = (),
        tool_calls: Iterable[Mapping[str, Any]] = (),
        **fields: Any,
    ) -> None:
        if tool_call_chunks or tool_calls:
            pieces = [*map(_fragment, tool_call_chunks or map(_as_fragment, tool_calls))]
            about = fields.get("response_metadata") or {}
            is_finished = bool(about.get("finish_reason"))
            calls = read_calls(pieces, about, fields.get("id"), finished=is_finished)
            super().__init__(content, **fields | calls)
            self._keep(tool_call_chunks=pieces)
        else:
            super().__init__(content, **fields)
        dict.__setitem__(self, "type", "ai")  # No reader of dicts knows a role for chunks.

    @property
    def tool_call_chunks(self) -> list[dict[str, Any]]:
        """Fragments of tool calls. Those with the same `index` belong to one call."""
        pieces: list[dict[str, Any]] = self.get("tool_call_chunks", NO_ITEMS)
        return pieces

    def _arguments(self) -> dict[str, Any]:
        # They are read anew from the fragments, so a copy must not be given them as well.
        derived = ("tool_calls", "invalid_tool_calls") if "tool_call_chunks" in self else ()
        return {key: value for key, value in super()._arguments().items() if key not in derived}

    def __add__(self, other: AIMessageChunk) -> AIMessageChunk:
        return joined([self, other]) if is_our(other, AIMessageChunk) else NotImplemented


def whole(message: AIMessage) -> AIMessage:
    """The finished message that a sum of chunks stands for."""
    if not is_our(message, AIMessageChunk):
        return message
    fields = message._arguments()
    if pieces := fields.pop("tool_call_chunks", None):
        fields |= read_calls(pieces, message.response_metadata, message.id)
    return AIMessage(**fields)


# Tool calls.


def _fragment(piece: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: piece.get(key) for key in ("name", "args", "id", "index")}
    return {**fields, "type": "tool_call_chunk"}


def _as_fragment(call: Mapping[str, Any]) -> dict[str, Any]:
    return {**call, "args": json.dumps(call["args"], ensure_ascii=False)}


# Finish reasons, as various servers spell them.
FAILED: Final = ("error", "abort", "insufficient_system_resource")
OUT_OF_TOKENS: Final = (
    *("length", "model_length", "model_context_window_exceeded"),
    *("max_tokens", "max_output_tokens"),
)
_STOPPED: Final = (
    *("content_filter", "refusal"),
    *("guardrail_intervened", "content_filtered"),  # Bedrock's.
    *("safety", "recitation", "blocklist", "prohibited_content", "spii"),  # Gemini's.
)


def cut_short(about: Mapping[str, Any] | None) -> str | None:
    """The reason in a reply's metadata, if it says that the model did not get to its end."""
    match about:
        case None:
            return None
        case {"incomplete_details": {"reason": str(reason)}} if reason:  # OpenAI's Responses API.
            return reason
    for key in ("finish_reason", "stop_reason", "stopReason", "done_reason"):
        reason = str(about.get(key)).lower()
        if reason in (*FAILED, *OUT_OF_TOKENS, *_STOPPED):
            return reason
    return None


def read_calls(
    pieces: Iterable[Mapping[str, Any]],
    about: Mapping[str, Any],
    reply_id: str | None = None,
    *,
    finished: bool = True,
) -> dict[str, Any]:
    """`tool_calls` and `invalid_tool_calls`, from calls whose `args` are still JSON text."""
    valid = []
    invalid = []
    pieces = list(pieces)
    taken = {None, ""}  # So a call with no id gets one, as does a call that repeats another's.
    for number, piece in enumerate(pieces):
        call = {"name": piece["name"] or "", "id": piece["id"]}
        text = piece["args"] or ""
        if finished and reply_id and call["id"] in taken:  # An answer names its call by this.
            call["id"] = f"call_{reply_id[-12:]}_{number}"
        taken.add(call["id"])
        try:
            if not text.strip() and piece is pieces[-1] and (reason := cut_short(about)):
                raise ValueError(f"The reply was cut off before the arguments: {reason}.")
            valid.append({**call, "args": frozen(_arguments(text, finished))})
        except (ValueError, RecursionError) as error:
            invalid.append({**call, "args": text, "error": str(error), "type": "invalid_tool_call"})
    return {"tool_calls": valid, "invalid_tool_calls": invalid}


def _arguments(text: str, finished: bool) -> dict[str, Any]:
    if not text.strip():  # A tool that takes nothing may be called with no text at all.
        return {}
    arguments = json_slips.whole(text) if finished else _as_far_as_given(text)
    if not isinstance(arguments, dict):
        raise ValueError("The arguments are not a JSON object.")
    return arguments


def _as_far_as_given(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except ValueError:
        return json_slips.so_far(text)


# Adding up. Each function takes all the values at once, so the time is linear.


def joined(chunks: Sequence[AIMessageChunk]) -> AIMessageChunk:
    fields = _by_key(chunks)
    return AIMessageChunk(**{key: add(fields[key]) for key, add in _SUMS.items() if key in fields})


def _by_key(rows: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The values under each key, in order, with `None` left out."""
    columns: dict[str, list[Any]] = {}
    for row in rows:
        for key, value in row.items():
            if value is not None:
                columns.setdefault(key, []).append(value)
    return columns


def _content(parts: list[Any]) -> Content:
    if all(isinstance(part, str) for part in parts):
        return "".join(parts)
    lists = []
    for part in filter(None, parts):
        lists.append([part] if isinstance(part, str) else part)
    content: list[Any] = []
    for is_text, run in groupby(_by_index(lists), lambda block: isinstance(block, str)):
        if is_text:
            content.append("".join(run))
        else:
            content += run
    return content


def _by_index(lists: list[list[Any]]) -> list[Any]:
    """The items of `lists`. Those that share an `index` are merged, unless their ids differ."""
    groups: list[list[Any]] = []
    growing: dict[object, list[Any]] = {}
    ids: dict[object, object] = {}
    for item in chain.from_iterable(lists):
        index = item.get("index") if isinstance(item, dict) else None
        if index is None:
            groups.append([item])
            continue
        if str(item.get("type")).startswith("reasoning."):  # Each kind has indices of its own.
            index = index, item["type"]
        known = ids.get(index)
        id = item.get("id")
        if index not in growing or (known and id and known != id):
            growing[index] = []
            groups.append(growing[index])
        growing[index].append(item)
        ids[index] = id or known
    return [*map(_as_one, groups)]


def _as_one(group: list[Any]) -> Any:
    return group[0] if len(group) == 1 else _merged(group)


def _by_call(lists: list[list[Any]]) -> list[Any]:
    """The fragments of each call, merged. Servers give an index, an id, both or neither."""
    groups: list[list[Any]] = []
    # The call that was last heard of under each index and each id. `None` has the last of all,
    # which is where a fragment with neither belongs.
    growing: dict[object, list[Any]] = {}
    for piece in chain.from_iterable(lists):
        index = piece["index"]
        id = piece["id"]
        group = growing.get(index if index is not None else id)
        if group is None or _starts_another(group, piece):  # Some give every call the index 0.
            group = []
            groups.append(group)
        if group and group[0]["id"]:  # A call keeps its first id, whatever later fragments say.
            piece = {**piece, "id": None}
        group.append(piece)
        growing[None] = growing[index] = growing[id] = group
    return [_fragment(_as_one(group)) for group in groups]


def _starts_another(group: list[Any], piece: Mapping[str, Any]) -> bool:
    """Whether `piece` begins a new call, though its index or its id leads to `group`."""
    if piece["id"] and group[0]["id"] and piece["id"] != group[0]["id"]:
        return bool(piece["name"] or not piece["args"])  # Some give each fragment a new id.
    if not piece["name"] or not group[0]["name"]:
        return False
    # Some servers repeat the name in every fragment, so a name alone proves nothing.
    if piece["name"] == group[0]["name"] and not (piece["args"] or "").lstrip().startswith("{"):
        return False
    so_far = "".join(each["args"] or "" for each in group).strip()
    with suppress(ValueError, RecursionError):  # If its arguments are complete, that call is over.
        return isinstance(json.loads(so_far), dict)
    return not so_far and piece["index"] is None and piece["name"] != group[0]["name"]


def _merged(values: list[Any], key: str | None = None) -> Any:
    """Fragments of one value: text and lists are joined, and dicts merged key by key."""
    if all(isinstance(value, dict) for value in values):
        return {key: _merged(column, key) for key, column in _by_key(values).items()}
    if all(isinstance(value, list) for value in values):
        return _by_index(values)
    if all(isinstance(value, str) for value in values) and key not in ("type", "index", "format"):
        # Some servers repeat these in every fragment.
        return "".join(dict.fromkeys(values) if key in ("id", "name") else values)
    return values[-1]


def _latest(rows: list[Any]) -> dict[str, Any]:
    return {key: column[-1] for key, column in _by_key(rows).items()}


def _counted(values: list[Any]) -> Any:
    """Counts of tokens added up, also those in a dict of details."""
    if isinstance(values[0], dict):
        return {key: _counted(column) for key, column in _by_key(values).items()}
    return sum(values)


_SUMS: Final[dict[str, Callable[[list[Any]], Any]]] = {
    "content": _content,
    "id": itemgetter(0),
    "name": itemgetter(0),
    "additional_kwargs": _merged,
    "response_metadata": _latest,
    "usage_metadata": _counted,
    "tool_call_chunks": _by_call,
    "invalid_tool_calls": _by_index,
}

JOINS[AIMessageChunk] = joined

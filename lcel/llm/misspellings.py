"""A key that a tool does not know is ignored. But a misspelt one must not pass for a default."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from lcel.base.extras import extra
from lcel.llm.hidden import alias_keys

with extra("pydantic"):
    from pydantic import BaseModel


class _Leftovers(NamedTuple):
    """What validation has not paired up."""

    keys: list[str]
    """Those that were given, and name no field."""
    fields: list[str]
    """Those that have got their defaults, by the names that a model is told."""


def refuse_slips(
    tool: str, row: Mapping[str, Any], valid: BaseModel, hidden: Collection[str]
) -> None:
    """`valid` is what pydantic has made of `row`. No message names a `hidden` argument."""
    left = _leftovers(row, valid, hidden)
    _refuse_near_misses(tool, left)
    if left.keys and left.fields and not valid.model_fields_set:
        raise ValueError(f"{tool} takes none of {sorted(left.keys)}. It takes {left.fields}.")
    for name, given, made in _arguments(row, valid):
        for inner_row, inner in _models_in(given, made):
            _refuse_near_misses(f"{name!r} of {tool}", _leftovers(inner_row, inner))


def _refuse_near_misses(owner: str, left: _Leftovers) -> None:
    for key in left.keys:
        if near := get_close_matches(str(key).lower(), left.fields, n=1, cutoff=0.8):
            raise ValueError(f"{owner} has no argument {key!r}. Did you mean {near[0]!r}?")


def _leftovers(
    row: Mapping[str, Any], valid: BaseModel, hidden: Collection[str] = ()
) -> _Leftovers:
    known = {*valid.model_fields_set, *hidden}
    defaulted = []
    for key, field in type(valid).model_fields.items():
        spellings = alias_keys(field.validation_alias) or [key]
        known.update(spellings)
        if key not in valid.model_fields_set and spellings[0] not in hidden:
            defaulted.append(spellings[0])
    return _Leftovers([key for key in row if key not in known], defaulted)


def _arguments(row: Mapping[str, Any], valid: BaseModel) -> Iterator[tuple[str, object, object]]:
    """Each field that is in the row: its name there, its value there, and what became of that."""
    for key, field in type(valid).model_fields.items():
        name, *_ = alias_keys(field.validation_alias) or [key]
        if name in row:
            yield name, row[name], vars(valid).get(key)


def _models_in(given: object, made: object) -> Iterator[tuple[Mapping[str, Any], BaseModel]]:
    """Each model in a value, at any depth, with the row that it was made from."""
    if isinstance(given, Mapping) and isinstance(made, BaseModel):
        yield given, made
        for _, given_part, made_part in _arguments(given, made):
            yield from _models_in(given_part, made_part)
    elif isinstance(given, Mapping) and isinstance(made, Mapping):
        for pair in zip(given.values(), made.values()):
            yield from _models_in(*pair)
    elif isinstance(given, list) and isinstance(made, list | tuple):
        for pair in zip(given, made):
            yield from _models_in(*pair)

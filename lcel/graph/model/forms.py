"""The form of an answer: a JSON Schema that is kept with its question.

The process that takes the answer may never have run the node, so it has no class to check with.
What a schema leaves unsaid, or says with a keyword that is not here, the node's own type decides.
"""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any, Final, TypeAlias

Form: TypeAlias = Mapping[str, Any]

_CLASSES: Final[dict[str, tuple[type, ...]]] = {
    "null": (type(None),),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list, tuple),
    "object": (dict,),
}
_PLAIN: Final = frozenset(kind for kinds in _CLASSES.values() for kind in kinds)

_BOUNDS: Final = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}
_SIZES: Final = {
    "minLength": operator.ge,
    "maxLength": operator.le,
    "minItems": operator.ge,
    "maxItems": operator.le,
}


def misfit(answer: object, form: Form) -> str | None:
    """The first way in which `answer` does not fit.

    >>> misfit({"approved": False}, {"type": "boolean"})
    "resume is {'approved': False}, but it must be of the type boolean"
    """
    return next(_Check(form).problems(answer, form, "resume"), None)


class _Check:
    def __init__(self, whole: Form) -> None:
        self._named = {f"#/$defs/{name}": each for name, each in whole.get("$defs", {}).items()}

    def problems(self, value: Any, form: Form | bool, at: str) -> Iterator[str]:
        if isinstance(form, bool) or type(value) not in _PLAIN:
            return  # Only the node can judge an instance of a class.
        if "$ref" in form:
            yield from self.problems(value, self._named.get(form["$ref"], True), at)
        for demand in _unmet(value, form):
            yield f"{at} is {reprlib.repr(value)}, but it must {demand}"
        options = form.get("anyOf") or form.get("oneOf") or ()
        reasons = [next(self.problems(value, each, at), "") for each in options]
        if reasons and all(reasons):
            yield "; or else ".join(reasons)
        if isinstance(value, dict):
            fields = form.get("properties", {})
            others = form.get("additionalProperties", True)
            for key, each in value.items():
                yield from self.problems(each, fields.get(key, others), f"{at}[{key!r}]")
        elif isinstance(value, list | tuple):
            first = form.get("prefixItems", ())
            for n, each in enumerate(value):
                wanted = first[n] if n < len(first) else form.get("items", True)
                yield from self.problems(each, wanted, f"{at}[{n}]")


def _unmet(value: Any, form: Form) -> Iterator[str]:
    """What `form` demands in vain of `value` itself, apart from its items."""
    names = [form["type"]] if isinstance(form.get("type"), str) else form.get("type", ())
    if names and not any(type(value) in _CLASSES.get(name, ()) for name in names):
        yield f"be of the type {' or '.join(names)}"
    choices = [form["const"]] if "const" in form else form.get("enum")
    if choices is not None and value not in choices:
        yield f"be one of {choices}"
    if isinstance(value, dict):
        yield from _unmet_keys(value, form)
    elif isinstance(value, int | float):
        yield from _unmet_limits(value, form, _BOUNDS)
    elif value is not None:
        yield from _unmet_limits(len(value), form, _SIZES)


def _unmet_limits(amount: float, form: Form, limits: Mapping[str, Any]) -> Iterator[str]:
    for keyword, holds in limits.items():
        if keyword in form and not holds(amount, form[keyword]):
            yield f"keep to the {keyword} of {form[keyword]}"


def _unmet_keys(row: Mapping[str, object], form: Form) -> Iterator[str]:
    for key in form.get("required", ()):
        if key not in row:
            yield f"have the key {key!r}"
    known = form.get("properties", {})
    # Other keys are ignored, as a tool ignores them. But a slip must not pass for a default.
    takes_others = form.get("additionalProperties", all(key in row for key in known))
    if takes_others is False and any(key not in known for key in row):
        yield f"have no other keys than {list(known)}"

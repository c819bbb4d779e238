"""The types that a function or a class declares, and the keys that a function reads."""

from __future__ import annotations

import dis
import inspect
from collections.abc import AsyncIterable, Awaitable, Iterable
from functools import partial
from operator import itemgetter
from types import CodeType
from typing import Any, TypeVar, get_args, get_origin

from lcel.base.hints import resolved
from lcel.base.interop import runnable_bases
from lcel.base.signatures import signature
from lcel.core.runnable import Runnable
from lcel.describe.annotations import Annotation, Entries, Entry, origin_of, row, values_of
from lcel.runtime.functions import YIELDS, Function, function_kind


def parameter_type(function: Function) -> Annotation:
    """The annotation of the first parameter, refined with the keys that the body reads."""
    first = next(iter(_signature(function).parameters.values()), None)
    declared = known(resolved(first.annotation, function)) if first else Any
    if (values := values_of(declared)) is None:
        return declared
    read = _keys_read(function, first.name if first else "")
    return row({name: key._replace(annotation=values) for name, key in read.items()}, declared)


def result_type(function: Function) -> Annotation:
    """What a step made of `function` gives: what it returns, yields, awaits or runs next."""
    if isinstance(function, type):
        return function
    declared = known(resolved(_signature(function).return_annotation, function))
    if function_kind(function) & YIELDS:
        return item_type(declared)
    if _is_a(declared, Awaitable):
        declared = (get_args(declared) or (Any,))[-1]
    if _is_a(declared, Runnable, *runnable_bases()):
        return type_arguments(declared)[1]
    return declared


def item_type(stream: Annotation) -> Annotation:
    return (get_args(stream) or (Any,))[0] if _is_a(stream, Iterable, AsyncIterable) else Any


def type_arguments(kind: Annotation) -> tuple[Annotation, Annotation]:
    """The `Input` and `Output` that a Runnable class, bare or subscripted, passes to its base."""
    origin = origin_of(kind)
    arguments = get_args(kind)
    if origin is Runnable or not issubclass(origin, Runnable):
        taken, given = arguments if len(arguments) == 2 else (Any, Any)
        return known(taken), known(given)
    chosen = dict(zip(origin.__parameters__, arguments))
    bases = vars(origin).get("__orig_bases__", origin.__bases__)
    base = next(base for base in bases if _is_a(base, Runnable))
    if get_origin(base) and base.__parameters__:
        base = base[tuple(chosen.get(variable, Any) for variable in base.__parameters__)]
    taken, given = type_arguments(base)
    return known(resolved(taken, origin)), known(resolved(given, origin))


def known(annotation: Annotation) -> Annotation:
    """`annotation`, unless it is a type variable, which says nothing by itself."""
    return Any if isinstance(annotation, TypeVar) else annotation


def _is_a(annotation: Annotation, *kinds: type) -> bool:
    origin = origin_of(annotation)
    return isinstance(origin, type) and issubclass(origin, kinds)


def _signature(function: Function) -> inspect.Signature:
    try:
        return signature(function)
    except ValueError:  # A builtin that does not say.
        return inspect.Signature()


def _underlying(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    return inspect.unwrap(function)


def _keys_read(function: Function, parameter: str) -> Entries:
    if isinstance(function, itemgetter):  # It shows its keys only to pickle.
        names: tuple[object, ...] = function.__reduce__()[1]  # type: ignore[assignment]
        return {name: Entry() for name in names if isinstance(name, str)}
    function = _underlying(function)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None:
        return {}
    # The first use decides. A key that is written first is no input, and one probed is optional.
    first_uses: dict[str, str] = {}
    for name, use in _uses(code, parameter):
        first_uses.setdefault(name, use)
    return {name: Entry(Any, use == "read") for name, use in first_uses.items() if use != "write"}


def _uses(code: CodeType, variable: str) -> Iterable[tuple[str, str]]:
    """Each literal key that `code` reads, writes or probes in `variable`, until it is rebound.

    This reads bytecode, since a lambda's source cannot be told from its neighbours' on a line,
    and a function that was typed at a prompt has none.
    """

    def names(instruction: dis.Instruction) -> tuple[object, ...]:
        name = instruction.argval
        return name if isinstance(name, tuple) else (name,)  # Python 3.13 pairs two in one.

    def loads_it(instruction: dis.Instruction) -> bool:
        loads = "LOAD_FAST" in instruction.opname or instruction.opname == "LOAD_DEREF"
        return loads and names(instruction)[-1] == variable

    def is_text(instruction: dis.Instruction) -> bool:
        return instruction.opname == "LOAD_CONST" and isinstance(instruction.argval, str)

    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for a, b, c in zip(steps, steps[1:], steps[2:]):
        if a.opname.startswith(("STORE_FAST", "STORE_DEREF")) and names(a)[0] == variable:
            return
        if isinstance(a.argval, CodeType) and variable in a.argval.co_freevars:
            yield from _uses(a.argval, variable)  # An inner function, or a comprehension.
        elif loads_it(a) and is_text(b) and (c.opname.endswith("_SUBSCR") or c.argrepr == "[]"):
            yield b.argval, "write" if c.opname == "STORE_SUBSCR" else "read"  # row["key"]
        elif loads_it(a) and b.argval == "get" and b.opname != "LOAD_CONST" and is_text(c):
            yield c.argval, "probe"  # row.get("key")
        elif is_text(a) and loads_it(b) and c.opname == "CONTAINS_OP":
            yield a.argval, "probe"  # "key" in row

"""The types that a function or a class declares, and the keys that a function reads."""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import AsyncIterable, Awaitable, Iterable
from functools import partial
from operator import itemgetter
from types import CodeType, SimpleNamespace
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from lcel.base.interop import runnable_bases
from lcel.base.signatures import signature
from lcel.core.runnable import Runnable
from lcel.describe.annotations import Annotation, Entry, Keys, origin_of, row, values_of
from lcel.runtime.functions import YIELDS, Function, function_kind


def parameter_type(function: Function) -> Annotation:
    """The annotation of the first parameter, refined with the keys that the body reads."""
    first = next(iter(_signature(function).parameters.values()), None)
    declared = resolved(first.annotation, function) if first else Any
    if (values := values_of(declared)) is None:
        return declared
    read = _keys_read(function, first.name if first else "")
    return row({name: key._replace(annotation=values) for name, key in read.items()}, declared)


def result_type(function: Function) -> Annotation:
    """What a step made of `function` gives: what it returns, yields, awaits or runs next."""
    if isinstance(function, type):
        return function
    declared = resolved(_signature(function).return_annotation, function)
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
    origin, arguments = origin_of(kind), get_args(kind)
    if origin is Runnable or not issubclass(origin, Runnable):
        taken, given = arguments if len(arguments) == 2 else (Any, Any)
        return _known(taken), _known(given)
    chosen = dict(zip(origin.__parameters__, arguments))
    bases = vars(origin).get("__orig_bases__", origin.__bases__)
    base = next(base for base in bases if _is_a(base, Runnable))
    if get_origin(base) and base.__parameters__:
        base = base[tuple(chosen.get(variable, Any) for variable in base.__parameters__)]
    taken, given = type_arguments(base)
    return resolved(taken, origin), resolved(given, origin)


def resolved(annotation: Annotation, owner: object) -> Annotation:
    """`annotation` with its strings evaluated where `owner` was defined."""
    if annotation is inspect.Parameter.empty:
        return Any
    owner = _underlying(owner)
    module = sys.modules.get(getattr(owner, "__module__", ""))
    names = getattr(owner, "__globals__", None) or getattr(module, "__dict__", {})
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return _known(get_type_hints(holder, names, include_extras=True)["it"])
    except NameError:  # A local class, or a name that is imported only for type checkers.
        return Any


def _known(annotation: Annotation) -> Annotation:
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


def _keys_read(function: Function, parameter: str) -> Keys:
    if isinstance(function, itemgetter):
        names: tuple[object, ...] = function.__reduce__()[1]  # type: ignore[assignment]
        return {name: Entry() for name in names if isinstance(name, str)}
    function = _underlying(function)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    uses: dict[str, list[str]] = {}
    for name, use in _uses(code, parameter) if code else ():
        uses.setdefault(name, []).append(use)
    return {name: Entry(Any, how[0] == "read") for name, how in uses.items() if how[0] != "write"}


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
            yield from _uses(a.argval, variable)
        elif loads_it(a) and is_text(b) and (c.opname.endswith("_SUBSCR") or c.argrepr == "[]"):
            yield b.argval, "write" if c.opname == "STORE_SUBSCR" else "read"
        elif loads_it(a) and b.argval == "get" and b.opname != "LOAD_CONST" and is_text(c):
            yield c.argval, "probe"
        elif is_text(a) and loads_it(b) and c.opname == "CONTAINS_OP":
            yield a.argval, "probe"

"""What is known of a finished pipeline, and how it is kept in the pipeline's type.

The summary rides in `Instance.extra_attrs`. There it survives mypy's cache and daemon, and an
annotation drops it. The type arguments say as much of it as types can.
"""

from typing import Any, NamedTuple, cast

from mypy.maptype import map_instance_to_supertype
from mypy.nodes import Context
from mypy.typeops import get_all_type_vars
from mypy.types import (
    CallableType,
    Instance,
    LiteralType,
    TupleType,
    Type,
    TypedDictType,
    TypeVarType,
    UnionType,
    get_proper_type,
)
from mypy.typevars import fill_typevars

from lcel.mypy.algebra.names import is_library_method, library_base, library_instance, library_name
from lcel.mypy.algebra.shapes import (
    ANY,
    Answer,
    Both,
    Each,
    Either,
    Input,
    MayNarrowTo,
    Row,
    RowOrValue,
    Shape,
    as_row,
    extend,
    is_unknown,
    members,
)
from lcel.mypy.pipelines.rows import ROW_CLASS, as_type, is_row, plain_dict
from lcel.mypy.syntax.checker import Checker

SUMMARY = "lcel summary"
OLDER_CHAINS = ("langchain.chains.base.Chain", "langchain_classic.chains.base.Chain")


class FurtherParameters(NamedTuple):
    """The further parameters of a function. With `takes_any` it has `**kwargs` too."""

    row: Row
    takes_any: bool


class Demands(NamedTuple):
    """What a pipeline asks of a call: to await a step of this name, and these `configurable`s."""

    async_step: str = ""
    settings: tuple[str, ...] = ()

    def __or__(self, other: "Demands") -> "Demands":
        return Demands(self.async_step or other.async_step, (*self.settings, *other.settings))


class Summary(NamedTuple):
    """A pipeline, seen from outside.

    `keywords` are those that `bind` or `invoke` may give to its first step. It is `unfinished`
    if it holds steps, such as lambdas, that can only be checked once its input is known.
    With `last_step_blamed`, its output may not be the one that was meant.
    It is `replaced` if its variable is assigned again, which another module may not see.
    """

    needs: tuple[Shape, ...]
    output: Shape
    keywords: FurtherParameters | None = None
    unfinished: bool = False
    last_step_blamed: bool = False
    replaced: bool = False
    demands: Demands = Demands()
    lost: str = ""
    """Where what it needs could not be worked out, and what would help."""


def runnable_arguments(runnable: Instance) -> tuple[Type, ...]:
    """The input and output types that the class gives to `Runnable`."""
    base = library_base(runnable.type, "Runnable")
    return map_instance_to_supertype(runnable, base).args if base else (ANY, ANY)


def declared(checker: Checker, runnable: Instance) -> Summary:
    """What annotations alone say of a Runnable."""
    need, output = runnable_arguments(runnable)
    if not is_library_method(runnable.type, "invoke"):
        invoke = get_proper_type(checker.member(runnable, "invoke").type)
        if isinstance(invoke, CallableType) and invoke.arg_types and not invoke.variables:
            need = invoke.arg_types[0]
            output = invoke.ret_type
    if library_name(runnable.type.fullname) == "PydanticOutputParser":  # Theirs declares `Any`.
        (output,) = runnable.args
    # A template that was not read may have a single variable, and then takes a bare value.
    # So does a `Chain` of LangChain 0. And a graph takes any part of its state.
    is_a_chain = any(each.fullname in OLDER_CHAINS for each in runnable.type.mro)
    if is_template(runnable) or is_a_chain or library_instance(runnable, "CompiledStateGraph"):
        need = ANY
    # mypy may have joined the rows of several pipelines into the keys that they share.
    shown = get_proper_type(output)
    return Summary((need,), extend(ANY, shown.items) if is_row(shown) else output)


def is_template(value: Type) -> bool:
    names = ("BasePromptTemplate", "PromptTemplate", "ChatPromptTemplate")
    return any(library_instance(value, name) for name in names)


def is_vague(value: Type) -> bool:
    """Whether a step's type says nothing about the keys that it needs."""
    steps = (library_instance(each, "Runnable") for each in members(value))
    step = next(filter(None, steps), None)
    if step is None or is_template(step):
        return True
    needs = members(runnable_arguments(step)[0])
    return all(is_unknown(each) or (as_row(each) and isinstance(each, Instance)) for each in needs)


def load(held: Type | None) -> Summary | None:
    """The summary that `store` put in the type."""
    runnable = get_proper_type(held)
    attrs = runnable.extra_attrs if isinstance(runnable, Instance) else None
    if attrs is None or SUMMARY not in attrs.attrs:
        return None
    return cast(Summary, _decode(attrs.attrs[SUMMARY]))


def store(checker: Checker, expr: Context, runnable: Instance, summary: Summary) -> Instance:
    """The type `runnable`, with the summary of `expr` in it."""
    stored = _encode(checker, summary._replace(replaced=expr in checker.bindings.replaced))
    # mypy never expands extra attributes, so a type variable in them would outlive its class.
    if get_all_type_vars(stored):
        return runnable
    # On `a if flag else b` mypy wipes them from the very type of `a`, so a copy is kept.
    checker.built[expr] = runnable.copy_with_extra_attr(SUMMARY, stored)
    return runnable.copy_with_extra_attr(SUMMARY, stored)


def with_arguments(runnable: Instance, need: Type, output: Type) -> Instance:
    """A `Runnable[need, output]` of the same class, as far as the class's parameters allow."""
    generic = fill_typevars(runnable.type)
    assert isinstance(generic, Instance)
    values = {each.id: value for each, value in zip(runnable.type.defn.type_vars, runnable.args)}
    slots = runnable_arguments(generic)
    for slot, value in zip(map(get_proper_type, slots), (need, output)):
        if isinstance(slot, TypeVarType):
            # A passthrough has one parameter for both sides, which cannot be two types.
            values[slot.id] = ANY if slots[0] == slots[1] else value
    return runnable.copy_modified(args=list(values.values()))


def input_type(checker: Checker, needs: tuple[Shape, ...]) -> Type:
    """The type to show for a pipeline's input."""
    rows = [as_row(member) for need in needs for member in members(need)]
    if len(needs) == 1 and isinstance(needs[0], Type):
        return needs[0]
    if len(rows) != len(needs) or not rows or not all(rows):
        return ANY
    items = {
        key: input_type(checker, (need,))
        for row in filter(None, rows)
        for key, need in row.fields.items()
        if key not in row.optional
    }
    if not items:
        return ANY
    # Either a TypedDict or a plain dict may be declared for it, and neither is a kind of the other.
    row = TypedDictType(items, {*items}, {*items}, checker.named(ROW_CLASS))
    return UnionType([row, plain_dict(checker)])


def output_type(checker: Checker, output: Shape) -> Type:
    """The type to show for a pipeline's output: `Any` for a row that is not known in full."""

    def shown(shape: Shape) -> Shape:
        match shape:
            case Row(fields, optional, None):
                return Row({key: shown(value) for key, value in fields.items()}, optional)
            case Row():
                return ANY
            case Each(item):
                return Each(shown(item))
            case Either(options):
                return Either(tuple(map(shown, options)))
        return shape

    return as_type(checker, shown(output))


# A summary is made of named tuples, tuples, dicts, constants and types, and only a type can be
# stored. So each of the others becomes a tuple type whose first item is a literal naming it.
RECORDS = {
    record.__name__: record
    for record in (
        Summary,
        FurtherParameters,
        Demands,
        Answer,
        Input,
        Row,
        Each,
        Either,
        Both,
        MayNarrowTo,
        RowOrValue,
    )
}


def _encode(checker: Checker, value: object) -> Type:
    def tagged(tag: str, *items: Type) -> Type:
        return checker.tuple_of([text(tag), *items])

    def text(value: str) -> Type:
        return LiteralType(value, checker.named("builtins.str"))

    match value:
        case Type():
            return tagged("type", value)
        case str():
            return text(value)
        case tuple():
            return tagged(type(value).__name__, *(_encode(checker, item) for item in value))
        case dict():
            return tagged("dict", *(_encode(checker, item) for item in value.items()))
    return tagged(repr(value))


def _decode(stored: Type) -> Any:
    stored = get_proper_type(stored)
    if isinstance(stored, LiteralType):
        return stored.value
    assert isinstance(stored, TupleType)
    tag = _decode(stored.items[0])
    items = stored.items[1:]
    if tag == "type":
        return items[0]
    if tag in RECORDS:
        return RECORDS[tag](*map(_decode, items))
    if tag in ("tuple", "dict"):
        return (tuple if tag == "tuple" else dict)(map(_decode, items))
    return {"None": None, "True": True, "False": False}[tag]

"""A graph's state: the keys that it has, and their reducers."""

from collections.abc import Mapping
from functools import cached_property

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.nodes import Expression, FuncDef
from mypy.types import (
    AnyType,
    Instance,
    ProperType,
    Type,
    TypedDictType,
    TypeOfAny,
    get_proper_type,
)
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.names import is_ours
from lcel.mypy.algebra.shapes import ANY, Shape, as_row
from lcel.mypy.pipelines import functions
from lcel.mypy.pipelines.combinators import any_step
from lcel.mypy.pipelines.walk import Walk
from lcel.mypy.syntax.builders import Builder, reducers
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.key_reads import KeyReads

#: A class that mypy cannot see, which may bring any keys.
UNSEEN = AnyType(TypeOfAny.from_error)


class State:
    """The state of the graph that `builder` makes, which mypy takes to be of the type `held`."""

    def __init__(self, builder: Builder, held: Instance) -> None:
        self.builder, self.checker = builder, builder.checker
        self.walk, self.is_ours = Walk(self.checker, any_step), is_ours(held.type)
        declared: list[ProperType] = [*map(get_proper_type, held.args), ANY, ANY]
        self.type, self.context = declared[:2]
        if made := builder.made:
            self.type = self.class_named(made.argument("state_schema", 0)) or self.type
            self.context = self.class_named(made.argument("context_schema", 1)) or ANY
        self.own_keys = keys_of(self.type)

    @cached_property
    def keys(self) -> Mapping[str, Shape] | None:
        """The state's keys, and those of its other schemas and of its nodes' annotations."""
        if self.own_keys is None or any(map(is_unseen, self._schemas)):
            return None
        return {key: held for each in self._schemas for key, held in (keys_of(each) or {}).items()}

    def reducers(self, key: str) -> set[str]:
        """The name of the reducer in each declaration of a key that can be read, or "" for none."""
        kinds = (getattr(each, "fallback", each) for each in self._schemas)
        classes = [each.type for each in kinds if isinstance(each, Instance)]
        return {name for each in classes for name in reducers(self.checker.sources, each, key)}

    def schemas_in(self, call: Call | None) -> list[Type]:
        """The classes for input and output that a call gives, by their present or older names."""
        given = (
            map(call.argument, ("input_schema", "output_schema", "input", "output")) if call else ()
        )
        hidden = (
            [UNSEEN] if call and call.is_spread and call.name in ("StateGraph", "add_node") else []
        )
        return [*hidden, *(self.class_named(each) or UNSEEN for each in given if each)]

    def annotation(self, step: Expression) -> Type:
        """What a node or a router is declared to take."""
        if isinstance(function := self.checker.sources.function(step), FuncDef):
            reads = KeyReads(self.checker.sources, function)
            if reads.input:
                return get_proper_type(self.checker.declared_type(reads.input, reads.home))
        signature = functions.signatures(self.checker, get_proper_type(self.checker.type_of(step)))
        taken = signature.items[0].arg_types if signature else []
        return get_proper_type(taken[0]) if taken else ANY

    @cached_property
    def _schemas(self) -> list[Type]:
        calls = [self.builder.made, *self.builder.calls]
        given = [schema for call in calls for schema in self.schemas_in(call)]
        return [self.type, *given, *map(self.annotation, self.builder.steps())]

    def class_named(self, written: Expression | None) -> ProperType | None:
        info = getattr(written and self.checker.resolve(written), "node", None)
        if not isinstance(info, nodes.TypeInfo):
            return None
        held = fill_typevars_with_any(info)
        if info.typeddict_type and isinstance(held, Instance):
            return get_proper_type(erase_typevars(info.typeddict_type.copy_modified(fallback=held)))
        return held


def keys_of(state: Shape) -> Mapping[str, Shape] | None:
    """The keys of a `TypedDict`, or the fields of a class."""
    if isinstance(state, TypedDictType):
        return state.items
    if not isinstance(state, Instance) or as_row(state) or state.type.fallback_to_any:
        return None
    fields = {
        name: each.type or ANY
        for base in reversed(state.type.mro)
        if base.module_name.partition(".")[0] not in ("builtins", "pydantic", "typing")
        for name, each in sorted(base.names.items())
        if isinstance(each.node, nodes.Var) and not each.node.is_classvar and name[:2] != "__"
    }
    return fields or None


def is_unseen(schema: Type) -> bool:
    schema = get_proper_type(schema)
    if isinstance(schema, AnyType):
        return schema.type_of_any in (TypeOfAny.from_error, TypeOfAny.from_unimported_type)
    return isinstance(schema, Instance) and schema.type.fallback_to_any

"""A graph's state: the keys that it has, and what its nodes read and write."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.nodes import Expression, FuncDef
from mypy.server.subexpr import get_subexpressions
from mypy.types import AnyType, Instance, NoneType, Type, TypedDictType, TypeOfAny, get_proper_type
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.names import is_ours, library_instance
from lcel.mypy.algebra.needs import SCALARS
from lcel.mypy.algebra.shapes import (
    ANY,
    Each,
    MayNarrowTo,
    Row,
    Shape,
    arguments,
    as_row,
    literal,
    members,
)
from lcel.mypy.rules import functions
from lcel.mypy.rules.combinators import any_step
from lcel.mypy.rules.steps import function_step
from lcel.mypy.rules.walk import Flow, Walk
from lcel.mypy.rules.wording import describe, label, lacking
from lcel.mypy.syntax import builders as graphs
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings, is_none
from lcel.mypy.syntax.builders import Builder, Node
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.key_reads import KeyReads
from lcel.mypy.syntax.statements import returned_by

SUPPLIED = ("runtime", "store", "writer", "previous", "error")
SCHEMAS = ("input_schema", "output_schema", "input", "output")
#: Reducers whose two arguments have the same type. "" stands for none.
SYMMETRIC = {"", "add", "iadd", "concat", "or_", "max", "min"}


class Update(NamedTuple):
    """What is written `where`, and the expression for each key that is spelt out."""

    where: Expression
    shape: Shape
    values: Mapping[str | None, Expression] = {}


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
        for name, each in base.names.items()
        if isinstance(each.node, nodes.Var) and not each.node.is_classvar and name[:2] != "__"
    }
    return fields or None


class State:
    """The state of the graph that `builder` makes, which mypy takes to be of the type `held`."""

    def __init__(self, builder: Builder, held: Instance) -> None:
        self.builder, self.checker = builder, builder.checker
        self.walk, self.is_ours = Walk(self.checker, any_step), is_ours(held.type)
        written = builder.made and self._schema(builder.made.argument("state_schema", 0))
        self.type = get_proper_type(written or next(iter(held.args), ANY))
        self.own_keys = keys_of(self.type)
        given = builder.made and self._schema(builder.made.argument("context_schema", 1))
        self.context = given or ANY if builder.made else next(iter(held.args[1:]), ANY)
        #: Expressions whose errors mypy reports itself, since their function is annotated.
        self.left_to_mypy: list[Expression] = []

    # Keys.

    @cached_property
    def keys(self) -> Mapping[str, Shape] | None:
        """The state's keys, and those of its other schemas and of its nodes' annotations."""
        schemas = [self._annotation(step) for step in self.builder.steps()]
        for call in filter(None, [self.builder.made, *self.builder.calls]):
            given = filter(None, map(call.argument, SCHEMAS))
            schemas += [
                UNSEEN if call.is_spread else ANY,
                *(self._schema(each) or UNSEEN for each in given),
            ]
        if self.own_keys is None or any(map(_is_unseen, schemas)):
            return None
        return {
            key: held
            for each in (self.type, *schemas)
            for key, held in (keys_of(each) or {}).items()
        }

    def reducers(self, key: str) -> set[str]:
        info = (
            self.type.fallback.type
            if isinstance(self.type, TypedDictType)
            else getattr(self.type, "type", None)
        )
        home = info and self.checker.sources.module(info.module_name)
        return graphs.reducers([home, *self._modules], key) if home else set()

    @cached_property
    def _modules(self) -> list[Bindings]:
        """Those in which the graph and its functions are written."""
        sources = self.checker.sources
        found = filter(None, map(sources.function, self.builder.steps()))
        return [
            *dict.fromkeys([self.builder.home, *(KeyReads(sources, each).home for each in found)])
        ]

    def _schema(self, written: Expression | None) -> Type | None:
        info = getattr(written and self.checker.resolve(written), "node", None)
        if not isinstance(info, nodes.TypeInfo):
            return None
        held = fill_typevars_with_any(info)
        if info.typeddict_type and isinstance(held, Instance):
            return erase_typevars(info.typeddict_type.copy_modified(fallback=held))
        return held

    def _annotation(self, step: Expression) -> Type:
        """What a node or a router is declared to take."""
        if isinstance(function := self.checker.sources.function(step), FuncDef):
            reads = KeyReads(self.checker.sources, function)
            if reads.input:
                return get_proper_type(self.checker.declared_type(reads.input, reads.home))
        signature = functions.signatures(self.checker, get_proper_type(self.checker.type_of(step)))
        taken = signature.items[0].arg_types if signature else []
        return get_proper_type(taken[0]) if taken else ANY

    # Reading.

    def read(self, step: Expression, node: Node | None = None) -> Shape:
        """Check that a node or a router can take the state, and give its output."""
        has_own_input = node is not None and (
            any(map(node.call.argument, SCHEMAS)) or self._is_sent_to(node.name)
        )
        declared, function = self._annotation(step), self.checker.sources.function(step)
        if isinstance(function, FuncDef):
            self._reads(step, function, declared, gets_state=not has_own_input)
        # An annotation only picks the keys that a function is shown, of which it may read few.
        picks_keys = as_row(declared) or keys_of(declared)
        is_lenient = has_own_input or (picks_keys and (function or not self.is_ours))
        return self._output(step, ANY if is_lenient else self.type)

    def _output(self, step: Expression, given: Shape) -> Shape:
        held = self.checker.type_of(step)
        function = functions.signatures(self.checker, get_proper_type(held))
        names = function.items[0].arg_names[1:] if function else []
        flow = Flow(given, "the state", {name: ANY for name in SUPPLIED if name in names})
        is_function = function and not library_instance(held, "Runnable")
        return function_step(self.walk, step, flow) if is_function else self.walk.step(step, flow)

    def _reads(
        self, step: Expression, function: FuncDef, declared: Type, *, gets_state: bool
    ) -> None:
        reads, shown = KeyReads(self.checker.sources, function), keys_of(declared)
        for read, key in reads.taken_for_granted().items():
            is_by_key = isinstance(read, nodes.IndexExpr)
            if shown is not None and key not in shown:
                self.left_to_mypy += [
                    read,
                    *([read.index] if isinstance(read, nodes.IndexExpr) else []),
                ]
            elif not gets_state or self.own_keys is None or _is_unseen(declared):
                continue
            elif is_by_key and as_row(self.type) and key not in self.own_keys:
                if not (
                    self._is_written(key, step) if shown else self.keys is None or key in self.keys
                ):
                    have = lacking(key, self.own_keys)
                    problem = f'{label(step)} needs key "{key}", but the state gives {have}'
                    self.walk.blame(step if shown else read, problem)
            elif (
                isinstance(declared, AnyType)
                and not is_by_key
                and self.checker.member(self.type, key).errors
            ):
                have = "is a dict" if as_row(self.type) else f"has {lacking(key, self.own_keys)}"
                self.walk.blame(
                    read, f'{label(step)} reads the attribute "{key}", but the state {have}'
                )

    def check_context(self, step: Expression) -> None:
        """Check that a function's `Runtime[Context]` is for the graph's context."""
        signature = functions.signatures(self.checker, get_proper_type(self.checker.type_of(step)))
        parameter = signature and signature.items[0].argument_by_name("runtime")
        runtime = get_proper_type(parameter.typ) if parameter else None
        match getattr(getattr(runtime, "partial_fallback", runtime), "args", ()):
            case [wanted] if self.walk.needs.require(self.context, wanted):
                theirs, ours = describe(self.checker, wanted), describe(self.checker, self.context)
                problem = f'{label(step)} needs a context "{theirs}", but the graph\'s is "{ours}"'
                self.walk.blame(step, problem)

    def _is_sent_to(self, name: str | None) -> bool:
        """Whether a `Send` may give this node something else than the state."""
        if {name, None} & {*(sent := graphs.sends(self.checker, self._modules))} and sent:
            return True
        said = (each for router in self.builder.routers() for each in self.said_by(router))
        is_opaque = any(each is None or not literals.text(self.checker, each) for each in said)
        return is_opaque and all(target != name for _, target, _ in self.builder.edges())

    def _is_written(self, key: str, reader: Expression) -> bool:
        """Whether the input or another node may write a key that is not the state's own."""
        inputs = map(self.builder.made.argument, SCHEMAS) if self.builder.made else ()
        written: list[Shape] = [self._schema(each) or ANY for each in inputs if each]
        for node in self.builder.nodes:
            if node.action and node.action is not reader:
                written += [update.shape for update in self.updates(node.action)]
        rows = [
            as_row(each) or Row({}, rest=ANY) for each in written if not isinstance(each, NoneType)
        ]
        return bool(self.builder.obstacle()) or any(key in row.fields or row.rest for row in rows)

    # Writing.

    def said_by(self, step: Expression) -> Iterator[Expression | None]:
        """Each thing that a function may return, with None if its body cannot be seen."""
        function = self.checker.sources.function(step)
        if function is None or function.is_generator:
            yield None
            return
        for each in returned_by(function):
            yield from literals.ways(self.checker, each) if each else [nodes.NameExpr("None")]

    def updates(self, action: Expression) -> Iterator[Update]:
        """What a node writes, for each way in which it may return."""
        for said in self.said_by(action):
            if command := call_of(said, "Command"):
                said = None if command.argument("graph") else command.argument("update")
                yield self.update(said) if said else Update(action, NoneType())
            else:
                yield self.update(said) if said else Update(action, ANY)

    def update(self, written: Expression) -> Update:
        if is_none(written):
            return Update(written, NoneType())
        if (values := literals.keyed(self.checker, written)) is None:
            held = get_proper_type(self._type(written))
            if isinstance(held, TypedDictType):  # It may well lack the keys that are optional.
                return Update(
                    written,
                    Row(
                        {key: held.items[key] for key in held.items if key in held.required_keys},
                        rest=ANY,
                    ),
                )
            return Update(written, held)
        fields = {key: self._shape(value) for key, value in values.items() if key}
        return Update(written, Row(fields, rest=ANY if None in values else None), values)

    def _shape(self, expr: Expression) -> Shape:
        return literals.display(self.checker, expr, self._shape) or self._type(expr)

    def _type(self, expr: Expression) -> Type:
        """In a lambda, or with names that a condition has narrowed, only mypy's visit can tell."""
        is_constant = not any(isinstance(each, nodes.NameExpr) for each in get_subexpressions(expr))
        if is_constant or not self.checker.is_in_scope(expr):
            return self.checker.type_of(expr)
        return self.checker.recorded(expr) or ANY

    def write(self, writer: str, update: Update) -> None:
        shape, row = update.shape, as_row(update.shape)
        if self.own_keys is None:
            return
        if isinstance(shape, Instance) and (
            shape.type.fullname in SCALARS or library_instance(shape, "BaseMessage")
        ):
            found = describe(self.checker, shape)
            problem = f'{writer} gives "{found}", but an update is a dict of state keys'
            self.walk.blame(update.where, problem)
        for key, value in row.fields.items() if row else ():
            where = update.values.get(key, update.where)
            if key in self.own_keys:
                self._write_value(where, writer, key, value, self.own_keys[key])
            elif self.keys is not None and key not in self.keys:
                have = lacking(key, self.keys)
                self.walk.blame(where, f'{writer} writes key "{key}", but the state has {have}')

    def _write_value(
        self, where: Expression, writer: str, key: str, value: Shape, held: Shape
    ) -> None:
        if isinstance(value, NoneType) or self._may_fit(value, held):
            return
        # A reducer may take something else than the key holds: `add_messages` takes plain text.
        named = self.reducers(key)
        is_scalar = all(getattr(each, "args", None) == () for each in members(held))
        if named <= SYMMETRIC if named else is_scalar:
            given, wanted = describe(self.checker, value), describe(self.checker, held)
            self.walk.blame(where, f'{writer} writes "{given}" to key "{key}", which is "{wanted}"')

    def _may_fit(self, value: Shape, held: Shape) -> bool:
        """One member of a union is enough, since the function may have ruled out the others.

        So is any list for a list: pairs pass for messages, and nothing looks at the items.
        """
        if _is_a_list(value) and any(map(_is_a_list, members(held))):
            return True
        if isinstance(held, Type) and any(map(literal, members(held))):
            held = MayNarrowTo(held)  # Which text a `str` is, only the run can tell.
        return not all(self.walk.needs.require(each, held) for each in members(value))


#: A class that mypy cannot see, which may bring any keys.
UNSEEN = AnyType(TypeOfAny.from_error)


def _is_unseen(schema: Type) -> bool:
    schema = get_proper_type(schema)
    if isinstance(schema, AnyType):
        return schema.type_of_any in (TypeOfAny.from_error, TypeOfAny.from_unimported_type)
    return isinstance(schema, Instance) and schema.type.fallback_to_any


def _is_a_list(shape: Shape) -> bool:
    is_text = isinstance(shape, Instance) and shape.type.fullname in SCALARS
    return isinstance(shape, Each) or (not is_text and bool(arguments(shape, "typing.Sequence")))

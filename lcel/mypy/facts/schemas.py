"""A state's class, read as a graph reads it: each key's type, reducer and default.

mypy drops the rest of an `Annotated`, so reducers are read from the source of the class.
"""

import re
from typing import NamedTuple

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.exprtotype import TypeTranslationError, expr_to_unanalyzed_type
from mypy.nodes import AssignmentStmt, Expression, MypyFile, SymbolNode, TypeInfo
from mypy.options import Options
from mypy.types import (
    ANNOTATED_TYPE_NAMES,
    AnyType,
    Instance,
    ProperType,
    RawExpressionType,
    Type,
    TypedDictType,
    TypeOfAny,
    UnboundType,
    get_proper_type,
)
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.names import library_name
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import Channel, Reducer, Schema
from lcel.mypy.facts.values import Known
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.sources import module_of
from lcel.mypy.syntax.statements import returned_by, within

#: A class that cannot be seen, which may bring any keys.
UNSEEN = Schema("?", {}, is_open=True, attributes=None, is_indexed=True, validates=False)
DICT_ATTRIBUTES = frozenset(dir(dict))
TYPING = ("builtins", "typing", "typing_extensions", "collections")
ADDING_LAMBDA = re.compile(rb"lambda (\w+), *(\w+): *\1 *\+ *\2\s*,?\s*\]")
PYTHONS_REDUCERS = {
    **{
        f"{module}.{name}": Reducer.ADD
        for module in ("operator", "_operator")
        for name in ("add", "iadd", "concat")
    },
    **dict.fromkeys(
        ("operator.or_", "_operator.or_", "builtins.max", "builtins.min"), Reducer.SYMMETRIC
    ),
}


class Declared(NamedTuple):
    """A key's reducer, and the full name that tells it from others."""

    reducer: Reducer
    name: str = ""
    is_plain: bool = False


NO_REDUCER = Declared(Reducer.NONE)
UNKNOWN_REDUCER = Declared(Reducer.UNKNOWN)


class Schemas:
    """The schemas that one module leads to, each read once."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._read: dict[TypeInfo, Schema] = {}

    def named(self, written: Expression) -> Schema:
        """The schema of the class that an expression names."""
        held = self.class_named(written)
        return UNSEEN if held is None else self.of(held)

    def class_named(self, written: Expression) -> ProperType | None:
        named = _without_arguments(self._checker.resolve(written))
        node = self._checker.sources.symbol(named)
        if isinstance(node, nodes.TypeAlias):
            return get_proper_type(node.target)
        return instance_of(node) if isinstance(node, TypeInfo) else None

    def of(self, held: Type) -> Schema:
        held = get_proper_type(held)
        instance = held.fallback if isinstance(held, TypedDictType) else held
        if not isinstance(instance, Instance):
            return UNSEEN
        if instance.type not in self._read:
            self._read[instance.type] = self._schema(instance.type)
        return self._read[instance.type]

    def loose_channel(self) -> Channel:
        """A key that no class declares."""
        return Channel(Known.of(self._checker, ANY), Reducer.UNKNOWN, "", True)

    def _schema(self, info: TypeInfo) -> Schema:
        held = instance_of(info)
        types = held.items if isinstance(held, TypedDictType) else fields_of(info)
        validates = any(base.fullname.startswith("pydantic.") for base in info.mro)
        is_object = validates or any("dataclass" in base.metadata for base in info.mro)
        channels = {key: self._channel(info, key, types[key], is_object) for key in types}
        if info.fallback_to_any or self._has_unseen_base(info):
            return UNSEEN._replace(name=plain(info.name), channels=channels)
        # Any other class only declares the keys, and a node is given a dict.
        attributes = _attributes(info) if is_object else DICT_ATTRIBUTES
        is_indexed = not is_object or info.get("__getitem__") is not None
        if not channels:
            attributes = DICT_ATTRIBUTES if info.fullname == "builtins.dict" else None
        is_open = not channels
        value = Known.of(self._checker, held)
        return Schema(plain(info.name), channels, is_open, attributes, is_indexed, validates, value)

    def _channel(self, info: TypeInfo, key: str, held: Type, is_object: bool) -> Channel:
        field = self._field(info, key)
        declared = UNKNOWN_REDUCER
        if field:
            module = self._checker.sources.home(field).module
            declared = self._reducer(field.unanalyzed_type, module)
            if declared.reducer is Reducer.UNKNOWN and self._only_adds(field, declared, module):
                declared = declared._replace(reducer=Reducer.ADD)
        has_reducer = declared.reducer is not Reducer.NONE
        shows_default = field is not None and _is_a_default(field.rvalue)
        value = Known.of(self._checker, held)
        return Channel(
            type=value,
            reducer=declared.reducer,
            reducer_name=declared.name,
            has_default=has_reducer or (shows_default and is_object),
            has_plain_reducer=declared.is_plain,
            where=field,
            has_idle_default=shows_default and not is_object,
        )

    def _only_adds(self, field: AssignmentStmt, declared: Declared, module: MypyFile) -> bool:
        """Whether a reducer is `operator.add` spelt out. mypy keeps no lambda of an annotation."""
        symbol = self._checker.symbol(declared.name) if declared.is_plain else None
        function = self._checker.sources.definition(symbol)
        if function is not None:
            return _is_a_sum(function)
        lines = self._checker.source(module).splitlines()[field.line - 1 : field.end_line]
        return ADDING_LAMBDA.search(b" ".join(lines)) is not None

    def _field(self, info: TypeInfo, key: str) -> AssignmentStmt | None:
        """The line that declares a key, in a class or in one of its bases."""
        definition = self._definition(info)
        if definition is None:
            return None
        for field in reversed(definition.defs.body):
            if isinstance(field, AssignmentStmt) and getattr(field.lvalues[0], "name", "") == key:
                return field
        for base in _bases(definition):
            if isinstance(base, TypeInfo) and (inherited := self._field(base, key)):
                return inherited
        return None

    def _definition(self, info: TypeInfo) -> nodes.ClassDef | None:
        if info.module_name.partition(".")[0] in (*TYPING, "pydantic"):
            return None
        home = self._checker.sources.any_module(info.module_name)
        if home is None:
            return None
        return next((each for each in home.classes if each.info is info), None)

    def _has_unseen_base(self, info: TypeInfo) -> bool:
        """Of a `TypedDict`, mypy forgets a base that comes from a missing package."""
        definition = self._definition(info) if info.typeddict_type else None
        if definition is None:
            return False
        for base in _bases(definition):
            if base is None or (isinstance(base, TypeInfo) and self._has_unseen_base(base)):
                return True
            if isinstance(base, nodes.Var) and base.fullname.partition(".")[0] not in TYPING:
                return True
        return False

    def _reducer(self, written: Type | None, module: MypyFile, depth: int = 8) -> Declared:
        if not isinstance(written, UnboundType):
            return NO_REDUCER
        node = self._lookup(written.name, module)
        if node is None or depth == 0:
            return UNKNOWN_REDUCER
        package, _, name = node.fullname.rpartition(".")
        if package in TYPING and name == "Annotated" and written.args:
            return self._metadata(written.args[-1], module)
        if package in TYPING and name in ("Required", "NotRequired", "ReadOnly") and written.args:
            return self._reducer(written.args[0], module, depth - 1)
        if package.partition(".")[0] in TYPING or isinstance(node, TypeInfo):
            return NO_REDUCER
        return self._aliased(node, depth)

    def _aliased(self, alias: SymbolNode, depth: int) -> Declared:
        home = self._checker.sources.any_module(module_of(alias))
        if home is None:
            return UNKNOWN_REDUCER
        values = [each.value for each in home.all if each.target.name == alias.name]
        if len(values) != 1:
            return UNKNOWN_REDUCER
        match values[0]:
            case nodes.IndexExpr(
                base=nodes.RefExpr(fullname=name), index=nodes.TupleExpr() as parts
            ):
                if name in ANNOTATED_TYPE_NAMES:  # As a type, it would have lost the rest.
                    last = parts.items[-1]
                    is_a_text = isinstance(last, nodes.StrExpr)
                    return NO_REDUCER if is_a_text else _declared(getattr(last, "node", None))
        try:
            written = expr_to_unanalyzed_type(values[0], Options(), allow_new_syntax=True)
        except TypeTranslationError:
            return UNKNOWN_REDUCER
        return self._reducer(written, home.module, depth - 1)

    def _metadata(self, last: Type, module: MypyFile) -> Declared:
        """Only the last item of an `Annotated` counts, and a text there is a description."""
        if isinstance(last, RawExpressionType) and isinstance(last.literal_value, str):
            return NO_REDUCER
        if getattr(last, "original_str_expr", None) is not None:
            return NO_REDUCER
        return _declared(self._lookup(last.name, module) if isinstance(last, UnboundType) else None)

    def _lookup(self, dotted: str, module: MypyFile) -> SymbolNode | None:
        first, *rest = dotted.split(".")
        symbol = module.names.get(first)
        node = symbol.node if symbol else self._checker.symbol(f"builtins.{first}")
        for name in rest:
            symbol = node.names.get(name) if isinstance(node, MypyFile | TypeInfo) else None
            node = symbol.node if symbol else None
        return node


def _is_a_sum(function: nodes.FuncDef) -> bool:
    parameters = [each.variable for each in function.arguments]
    match returned_by(function):
        case [nodes.OpExpr(op="+", left=nodes.NameExpr() as old, right=nodes.NameExpr() as new)]:
            is_reassigned = any(isinstance(each, AssignmentStmt) for each in within(function.body))
            return [old.node, new.node] == parameters and not is_reassigned
    return False


def _declared(reducer: SymbolNode | None) -> Declared:
    if reducer is None:
        return UNKNOWN_REDUCER
    name = reducer.fullname
    if library_name(name) == "add_messages":
        return Declared(Reducer.MESSAGES, name, is_plain=True)
    is_a_function = isinstance(reducer, nodes.FuncDef | nodes.OverloadedFuncDef | nodes.Decorator)
    return Declared(PYTHONS_REDUCERS.get(name, Reducer.UNKNOWN), name, is_a_function)


def instance_of(info: TypeInfo) -> ProperType:
    held = fill_typevars_with_any(info)
    if info.typeddict_type and isinstance(held, Instance):
        return get_proper_type(erase_typevars(info.typeddict_type.copy_modified(fallback=held)))
    return held


def is_unseen(annotation: Type) -> bool:
    """Whether an annotation names a class that mypy could not find."""
    held = get_proper_type(annotation)
    if isinstance(held, AnyType):
        return held.type_of_any in (TypeOfAny.from_error, TypeOfAny.from_unimported_type)
    return isinstance(held, Instance) and held.type.fallback_to_any


def fields_of(info: TypeInfo) -> dict[str, Type]:
    """The annotated names of a class and of its bases."""
    found = {}
    for base in reversed(info.mro):
        if base.module_name.partition(".")[0] in (*TYPING, "pydantic"):
            continue
        for name, symbol in sorted(base.names.items()):
            field = symbol.node
            if not isinstance(field, nodes.Var) or name.startswith("__"):
                continue
            # mypy marks what a method sets on `self`, but also a dataclass's field with no default.
            if symbol.implicit and name not in _dataclass_fields(base):
                continue
            if not (field.is_classvar or field.is_inferred):
                found[name] = field.type or ANY
    return found


def _dataclass_fields(info: TypeInfo) -> set[str]:
    return {each["name"] for each in info.metadata.get("dataclass", {}).get("attributes", ())}


def _attributes(info: TypeInfo) -> frozenset[str] | None:
    """None if the class answers to any name."""
    catch_all = info.get_containing_type_info("__getattr__")
    # pydantic's own `__getattr__` serves only private attributes.
    if catch_all and not catch_all.fullname.startswith("pydantic."):
        return None
    return frozenset(name for base in info.mro for name in base.names)


def _bases(definition: nodes.ClassDef) -> list[SymbolNode | None]:
    written = [*definition.base_type_exprs, *definition.removed_base_type_exprs]
    return [getattr(_without_arguments(each), "node", None) for each in written]


def _without_arguments(named: Expression) -> Expression:
    return named.base if isinstance(named, nodes.IndexExpr) else named


def _is_a_default(value: Expression) -> bool:
    if isinstance(value, nodes.CallExpr) and getattr(value.callee, "name", "") == "Field":
        # `Field(...)` and `Field(description=...)` give no default.
        given = [each for each, name in zip(value.args, value.arg_names) if name is None]
        is_required = all(isinstance(each, nodes.EllipsisExpr) for each in given)
        return not is_required or bool({"default", "default_factory"} & {*value.arg_names})
    # mypy puts a `TempNode` where an annotation has no value.
    return not isinstance(value, nodes.TempNode)

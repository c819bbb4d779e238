"""The syntax of the user's other modules: templates, factories and nodes are often there.

mypy keeps only the names and types of a module that it has checked, or read from its cache. So the
file is parsed again, and each name in it is pointed at what mypy has kept.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias

from mypy import nodes
from mypy.errors import Errors
from mypy.nodes import FuncDef, MypyFile, NameExpr, SymbolNode, TypeInfo, Var
from mypy.options import Options
from mypy.parse import parse
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, Type, UnboundType
from mypy.typevars import fill_typevars_with_any
from mypy.util import correct_relative_import, decode_python_encoding

from lcel.mypy import survey
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.syntax import redefinitions, workers
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.private import set_full_name
from lcel.mypy.syntax.sources import is_users
from lcel.mypy.syntax.statements import assignments, within, without_decorators

Symbols: TypeAlias = Mapping[str, SymbolNode | None]


class Unreadable(Exception):
    """mypy has read a module, but its text does not parse now."""


class OtherModule:
    """A module as mypy has kept it, among all the `modules`."""

    def __init__(self, kept: MypyFile, modules: Mapping[str, MypyFile], options: Options) -> None:
        self.kept: MypyFile = kept
        self.modules: Mapping[str, MypyFile] = modules
        self.options: Options = options

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OtherModule) and other.kept is self.kept

    def __hash__(self) -> int:
        return hash(self.kept)

    @lru_cache(maxsize=256)  # noqa: B019
    def bindings(self, source: bytes) -> Bindings:
        kept = self.kept
        tree = self._parsed(source)
        if survey.is_on(self.options) and is_users(kept):
            redefinitions.separate(tree)
            workers.spell_out(tree)
        tree.names = kept.names
        set_full_name(tree, kept.fullname)
        expressions = get_subexpressions(tree)
        # Every name is taken for a global at first. Each inner scope then claims its own.
        for name in expressions:
            if isinstance(name, NameExpr):
                built_in = _member(self.modules["builtins"], name.name)
                _point(name, _member(kept, name.name) or built_in)
        self._definitions(tree, kept)
        for expr in expressions:
            if isinstance(expr, nodes.LambdaExpr):
                _open(expr, {each.variable.name: each.variable for each in expr.arguments})
            elif isinstance(expr, nodes.GeneratorExpr | nodes.DictionaryComprehension):
                _open(expr, dict(_variables(expr)))
        # Innermost first, so that `a.b` is known to be a module when `a.b.c` is looked at.
        for expr in reversed(expressions):
            match expr:
                case nodes.MemberExpr(expr=nodes.RefExpr(node=MypyFile() as module)):
                    inner = self.modules.get(f"{module.fullname}.{expr.name}")
                    _point(expr, _member(module, expr.name) or inner)
        return Bindings(tree)

    def _parsed(self, source: bytes) -> MypyFile:
        """With mypy's own parser and options, which may know newer syntax than this Python."""
        options = self.options.apply_changes({"preserve_asts": True})
        errors = Errors(options)
        text = decode_python_encoding(source)
        tree = parse_in_full(text, self.kept.path, self.kept.fullname, errors, options)
        if errors.is_blockers():
            raise Unreadable(f"{self.kept.path} changed while it was being checked")
        return tree

    def _definitions(self, body: nodes.Node, owner: SymbolNode | None) -> None:
        """Bind the names in the classes and functions of a body, which belongs to `owner`."""
        for statement in map(without_decorators, within(body)):
            if isinstance(statement, nodes.ClassDef | FuncDef):
                kept = _member(owner, statement.name)
                if isinstance(statement, FuncDef):
                    self._function(statement, without_decorators(kept))
                elif isinstance(kept, TypeInfo):
                    statement.info = kept
                    for field in within(statement):
                        for name, _ in _variables(field):
                            _open(field, {name: _member(kept, name)}, nodes.MDEF)
                self._definitions(statement, kept)

    def _function(self, function: FuncDef, kept: SymbolNode | None) -> None:
        if isinstance(kept, FuncDef):
            function.info = kept.info
            function.is_static = kept.is_static
            function.type = kept.type
            set_full_name(function, kept.fullname)
        elif isinstance(written := function.type, CallableType):
            # mypy keeps nothing of a nested function, so its annotations are read anew.
            types = [*map(self._annotated, written.arg_types)]
            base = _member(self.modules["builtins"], "function")
            assert isinstance(base, TypeInfo)
            # The parser leaves a fallback that raises as soon as it is looked at.
            fallback = Instance(base, [])
            function.type = written.copy_modified(arg_types=types, ret_type=ANY, fallback=fallback)
        statements = [*within(function.body)]
        scope = dict(pair for each in statements for pair in self._defined_by(each))
        for each in get_subexpressions(function.body):
            if isinstance(each, nodes.AssignmentExpr):
                scope |= _variables(each)
        scope |= {each.variable.name: each.variable for each in function.arguments}
        outer = (
            each for each in statements if isinstance(each, nodes.GlobalDecl | nodes.NonlocalDecl)
        )
        shared = {name for each in outer for name in each.names}
        _open(function.body, {name: node for name, node in scope.items() if name not in shared})

    def _annotated(self, written: Type) -> Type:
        """The type of a parameter of a nested function, if it is just the name of a class."""
        info = _member(self.kept, written.name) if isinstance(written, UnboundType) else None
        if not isinstance(info, TypeInfo):
            return ANY
        return info.typeddict_type or fill_typevars_with_any(info)

    def _defined_by(self, statement: nodes.Statement) -> Iterator[tuple[str, SymbolNode | None]]:
        yield from _variables(statement)
        match statement:
            case FuncDef() | nodes.Decorator():
                yield statement.name, statement
            case nodes.ClassDef():
                yield statement.name, None
            case nodes.ImportFrom():
                here = self.kept.fullname
                is_package = self.kept.is_package_init_file()
                origin, _ = correct_relative_import(
                    here, statement.relative, statement.id, is_package
                )
                for name, alias in statement.names:
                    yield alias or name, _member(self.modules.get(origin), name)


def parse_in_full(text: str, path: str, name: str, errors: Errors, options: Options) -> MypyFile:
    parse_in_any_version: Callable[..., MypyFile] = parse
    try:
        return parse_in_any_version(text, path, name, errors, options, eager=True)
    except TypeError:  # mypy 2.0 also asks whether it may read the file itself.
        return parse_in_any_version(text, path, name, errors, options, False, eager=True)


def _member(owner: SymbolNode | None, name: str) -> SymbolNode | None:
    symbol = owner.names.get(name) if isinstance(owner, MypyFile | TypeInfo) else None
    return symbol.node if symbol else None


def _variables(node: nodes.Node) -> Iterator[tuple[str, Var]]:
    names = (target.name for target, _, _ in assignments(node) if isinstance(target, NameExpr))
    return ((name, Var(name)) for name in names)


def _open(body: nodes.Node, scope: Symbols, kind: int = nodes.LDEF) -> None:
    """Point the names in `body` at those of an inner scope."""
    for name in get_subexpressions(body):
        if isinstance(name, NameExpr) and name.name in scope:
            _point(name, scope[name.name], kind)


def _point(ref: nodes.RefExpr, node: SymbolNode | None, kind: int = nodes.GDEF) -> None:
    ref.node = node
    ref.fullname = node.fullname if node else ""
    ref.kind = nodes.GDEF if kind == nodes.LDEF and "." in ref.fullname else kind

"""What a name stands for, through assignments, imports and the functions that return it."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeGuard

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef, FuncItem, MypyFile, SymbolNode, TypeInfo, Var
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, get_proper_type

from lcel.mypy.syntax.bindings import Binding, Bindings
from lcel.mypy.syntax.other_modules import OtherModule, is_users
from lcel.mypy.syntax.statements import returned_by, within

#: Decorators that leave a function's result as it is.
PLAIN = {"cache", "cached_property", "classmethod", "lru_cache", "property", "staticmethod"}
PLAIN |= {"observe", "override", "retry", "traceable", "wraps"}


class Sources:
    """The module that is being checked, and those of the user's that it leads to."""

    def __init__(
        self, module: MypyFile, modules: Mapping[str, MypyFile], read: Callable[[str], bytes]
    ) -> None:
        self.here = Bindings(module)
        self._modules, self._read = modules, read
        self._loaded = {module.fullname: self.here}
        self._is_circular = cache(self._leads_back)

    def module(self, name: str) -> Bindings | None:
        """A module's syntax, if it is the user's."""
        if name not in self._loaded and (kept := self._modules.get(name)) and is_users(kept):
            self._loaded[name] = OtherModule(kept, self._modules).bindings(self._read(kept.path))
        return self._loaded.get(name)

    def home(self, expr: nodes.Context) -> Bindings:
        """The module that an expression is written in."""
        return next((each for each in self._loaded.values() if expr in each.expressions), self.here)

    def home_of(self, function: FuncItem) -> Bindings:
        found = (each for each in self._loaded.values() if function in each.functions)
        return next(found, self.home(function))

    def of(self, ref: Expression) -> list[Binding]:
        return self.home(ref).of(ref)

    def resolve(self, expr: Expression) -> Expression:
        """The expression that a name or a call stands for, or else `expr` itself."""
        value = self._value(expr)
        is_known = value is not None and not self._is_circular(value, len(self._loaded))
        return self.resolve(value) if value and is_known else expr

    def function(self, expr: Expression) -> FuncItem | None:
        """The `def` or lambda that runs when `expr` is called, with the arguments of the call."""
        match expr := self.resolve(expr):
            case nodes.LambdaExpr():
                return expr
            case CallExpr(callee=nodes.RefExpr(fullname="functools.partial")):
                return self.function(expr.args[0]) if expr.arg_names.count(None) == 1 else None
            case CallExpr(callee=nodes.RefExpr(node=TypeInfo() as made)):
                method = made.get("__call__")
                return self._definition(method.node) if method else None
        return self._definition(self._symbol(expr))

    def _symbol(self, ref: Expression) -> SymbolNode | None:
        """As `Bindings.symbol`, and also an attribute of an object whose class is known."""
        if (known := self.home(ref).symbol(ref)) or not isinstance(ref, nodes.MemberExpr):
            return known
        owner = self.home(ref).symbol(ref.expr)
        held = get_proper_type(owner.type) if isinstance(owner, Var) else None
        made = getattr(self.home(ref).value(ref.expr) or ref.expr, "callee", None)
        info = held.type if isinstance(held, Instance) else getattr(made, "node", None)
        found = info.get(ref.name) if isinstance(info, TypeInfo) else None
        return found.node if found else None

    def _definition(self, node: SymbolNode | None) -> FuncDef | None:
        if isinstance(node, nodes.Decorator):
            node = node.func
        if not isinstance(node, FuncDef):
            return None
        if "." in node.fullname:
            home = self.module(_module_of(node))
            same = (
                [each for each in home.functions if each.fullname == node.fullname] if home else []
            )
        else:
            home, same = self.home_of(node), [node]
        return same[0] if home and len(same) == 1 and self._is_undisguised(same[0], home) else None

    def _is_undisguised(self, function: FuncDef, home: Bindings) -> bool:
        """Whether its callers get what a function returns, whatever decorates it."""
        around = (each for each in home.statements if isinstance(each, nodes.Decorator))
        written = next((each.decorators for each in around if each.func is function), [])
        return all(self._passes_on(getattr(each, "callee", each)) for each in written)

    def _passes_on(self, decorator: Expression) -> bool:
        """Whether each wrapper in a decorator only returns the result of the function it wraps."""
        if getattr(decorator, "name", None) in PLAIN:
            return True
        if not isinstance(outer := self.function(decorator), FuncDef):
            return False
        inner = [each for each in within(outer.body, nested=True) if isinstance(each, FuncDef)]
        wrapped = {argument.variable for each in (outer, *inner) for argument in each.arguments}
        results = (
            self.resolve(value) for each in (outer, *inner) for value in returned_by(each) if value
        )
        calls = (each.expr if isinstance(each, nodes.AwaitExpr) else each for each in results)
        named = (getattr(getattr(each, "callee", each), "node", None) for each in calls)
        return all(node in wrapped or getattr(node, "func", node) in inner for node in named)

    def _value(self, expr: Expression) -> Expression | None:
        home, node = self.home(expr), self._symbol(expr)
        if isinstance(expr, CallExpr):
            return self._result(self._definition(self._symbol(expr.callee)))
        if isinstance(node, nodes.Decorator) and node.func.is_property:
            return self._result(self._definition(node))
        if not isinstance(node, Var):
            return None
        is_field = node.is_initialized_in_class and not (node.is_inferred or node.is_classvar)
        if is_field and home.is_given(node):
            return None
        if home.of(expr):
            return home.value(expr)
        origin = None if home.is_changed(node) else self.module(_module_of(node))
        return origin.only_value(node) if origin else None

    def _result(self, function: FuncDef | None) -> Expression | None:
        """What a function always returns. Of a generic one, the signature says more."""
        if (
            not function
            or function.is_coroutine
            or function.is_generator
            or is_generic(function.type)
        ):
            return None
        first, *others = returned_by(function) or [None]
        is_overridden = function.info and any(
            each.name == function.name and each.info and function.info in each.info.mro[1:]
            for each in self.here.functions
        )
        return None if others or is_overridden else first

    def _leads_back(self, start: Expression, modules: int) -> bool:
        """Whether a value is defined by itself, as far as that many loaded modules show."""
        seen, pending = set(), [start]
        while pending:
            for part in get_subexpressions(pending.pop()):
                node = self._symbol(part.callee if isinstance(part, CallExpr) else part)
                is_at_hand = node and _module_of(node) in ("", *self._loaded)
                if is_at_hand and (value := self._value(part)) and value not in seen:
                    seen.add(value)
                    pending.append(value)
        return start in seen


def is_generic(function: object) -> TypeGuard[CallableType]:
    return isinstance(function, CallableType) and bool(function.variables)


def _module_of(node: SymbolNode) -> str:
    info = getattr(node.func if isinstance(node, nodes.Decorator) else node, "info", None)
    return info.module_name if info else node.fullname.rpartition(".")[0]

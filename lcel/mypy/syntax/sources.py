"""What a name stands for, through assignments, imports, parameters and `return`s.

One step back from an expression gives its *alternatives*. `resolve` goes on while there is only
one, and `follow` goes down them all. Both heed the *frame*: the arguments that the functions on the
way were called with, and the items that their loops are at.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias, TypeGuard

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef, FuncItem, MypyFile, SymbolNode, TypeInfo, Var
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, get_proper_type

from lcel.mypy.algebra.names import FOLLOWED_METHODS, LIBRARIES, is_installed
from lcel.mypy.syntax.bindings import Binding, Bindings, is_none
from lcel.mypy.syntax.statements import only_raises, returned_by, within, without_decorators

#: Other people's decorators that leave a function's result as it is.
PLAIN = {"cache", "cached_property", "classmethod", "lru_cache", "property", "staticmethod"}
PLAIN |= {"observe", "override", "retry", "traceable", "wraps", "cache_resource", "add_node"}
PLAIN |= {"hook_config", "abstractmethod", "final"}
#: Functions that give what their last argument does.
TRANSPARENT = {"typing.cast", "typing_extensions.cast", "asyncio.runners.run"}
#: How many names and calls a value is followed through.
DEEPEST = 40

Frame: TypeAlias = Mapping[Var, Expression]


class Bound(NamedTuple):
    """An expression, and the frame in which to read it."""

    expr: Expression
    frame: Frame


class Callee(NamedTuple):
    """A function that a call runs. The call's arguments go to its `parameters`."""

    function: FuncItem
    frame: Frame
    parameters: list[nodes.Argument]

    def arguments(self, call: CallExpr) -> dict[Var, Expression]:
        """What a call gives to each parameter, as far as no `*` hides it."""
        by_name = {each.variable.name: each.variable for each in self.parameters}
        in_order = iter([each.variable for each in self.parameters if each.kind.is_positional()])
        found = {}
        for argument, kind, name in zip(call.args, call.arg_kinds, call.arg_names):
            if kind.is_star():
                in_order = iter([])  # What follows a `*` may go to any parameter.
                continue
            parameter = by_name.get(name) if name else next(in_order, None)
            if parameter:
                found[parameter] = argument
        return found


class Sources:
    """The module that is being checked, and those of the user's that it leads to."""

    def __init__(
        self,
        here: Bindings,
        modules: Mapping[str, MypyFile],
        load: Callable[[MypyFile], Bindings | None],
        *,
        heeds_callers: bool,
    ) -> None:
        """With `heeds_callers`, a parameter stands for the argument of its function's only call.

        A user's own mypy goes without, as it would then hold the function to that argument's type.
        """
        self._heeds_callers = heeds_callers
        self.here = here
        self.frame: Frame = {}
        self._modules = modules
        self._load = load
        self._loaded: dict[str, Bindings | None] = {here.module.fullname: here}
        self._circular: dict[Expression, bool] = {}
        self._resolving: set[Expression] = set()
        self._following: set[Expression] = set()

    # Modules.

    def module(self, name: str) -> Bindings | None:
        """A module's syntax, if it is the user's."""
        kept = self._modules.get(name)
        is_wanted = name == self.here.module.fullname or (kept and is_users(kept))
        return self.any_module(name) if is_wanted else None

    def any_module(self, name: str) -> Bindings | None:
        """A module's syntax, even if it is a library's."""
        if name not in self._loaded:
            kept = self._modules.get(name)
            self._loaded[name] = self._load(kept) if kept else None
            # The new module may close a circle that seemed open.
            self._circular.clear()
        return self._loaded[name]

    def home(self, node: nodes.Context) -> Bindings:
        """The module that an expression or a statement is written in."""
        for module in self._loaded.values():
            if module and node in module.control:
                return module
        return self.here

    def of(self, ref: Expression) -> list[Binding]:
        return self.home(ref).of(ref)

    # Values.

    @contextmanager
    def within(self, frame: Frame) -> Iterator[None]:
        outer, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = outer

    def resolve(self, expr: Expression) -> Expression:
        """The expression that a name or a call is sure to stand for, or else `expr` itself."""
        if expr in self._resolving or len(self._resolving) > DEEPEST:
            return expr
        self._resolving.add(expr)
        try:
            value = self._only_value(expr)
            return expr if value is None or self._is_circular(value) else self.resolve(value)
        finally:
            self._resolving.remove(expr)

    def follow(self, expr: Expression) -> list[Bound]:
        """All that an expression may stand for. What cannot be followed stands for itself."""
        here = [Bound(expr, self.frame)]
        if expr in self._following or len(self._following) > DEEPEST:
            return here
        self._following.add(expr)
        try:
            # One `return` gives another value in each frame, so both tell values apart.
            found: dict[tuple[Expression, int], Bound] = {}
            for value, frame in self.alternatives(expr):
                with self.within(frame):
                    found |= {(each.expr, id(each.frame)): each for each in self.follow(value)}
            return [*found.values()] or here
        finally:
            self._following.remove(expr)

    def alternatives(self, expr: Expression) -> list[Bound]:
        """One step back: the values of a name, the arms of a condition, a function's results."""
        match expr:
            case nodes.ConditionalExpr():
                values = [expr.if_expr, expr.else_expr]
            case nodes.OpExpr(op="or"):
                values = [expr.left, expr.right]
            case nodes.AwaitExpr():
                values = [expr.expr]
            case nodes.AssignmentExpr():
                values = [expr.value]
            case CallExpr(callee=nodes.RefExpr(fullname=name), args=[*_, last]) if (
                name in TRANSPARENT
            ):
                values = [last]
            case CallExpr():
                return self._results(expr)
            case nodes.IndexExpr():
                return self._looked_up(expr)
            case _:
                values = self._values(expr)
        return [Bound(each, self.frame) for each in values]

    def entries(self, table: Expression) -> list[tuple[Expression, Expression]] | None:
        """The keys and values of a dict, with those that are put in later, if all can be seen."""
        home = self.home(table)
        written = self.resolve(table)
        if isinstance(written, nodes.RefExpr):  # It is changed, so its value is not followed.
            home = self.home(written)
            table = written
            values = self._values(written)
            written = values[0] if len(values) == 1 else written
        if not isinstance(written, nodes.DictExpr):
            return None
        found = [(key, value) for key, value in written.items if key]
        # mypy gives `**other` no key.
        if len(found) < len(written.items):
            return None
        for mention in home.mentions(home.symbol(table)):
            use = home.control.parent(mention)
            statement = use and home.control.parent(use)
            # These put in keys that are not written out beside them.
            if isinstance(use, nodes.MemberExpr) and use.name in ("update", "setdefault"):
                return None
            is_set = isinstance(statement, nodes.AssignmentStmt) and use in statement.lvalues
            if is_set and isinstance(use, nodes.IndexExpr):
                assert isinstance(statement, nodes.AssignmentStmt)
                found.append((use.index, statement.rvalue))
        return found

    def enum_value(self, member: Expression) -> Expression | None:
        """What a member of one of the user's enums is assigned."""
        node = self.symbol(member)
        if not isinstance(node, Var) or not node.info or not node.info.is_enum:
            return None
        origin = self.module(module_of(node))
        return origin.only_value(node) if origin else None

    def symbol(self, ref: Expression) -> SymbolNode | None:
        """As `Bindings.symbol`, and also an attribute of an object whose class is known."""
        known = self.home(ref).symbol(ref)
        if known or not isinstance(ref, nodes.MemberExpr):
            return known
        info = self.class_of(ref.expr)
        found = info.get(ref.name) if info else None
        return found.node if found else None

    def is_undefined(self, name: Expression) -> bool:
        """Whether it is a name to which nothing gives a value."""
        if not isinstance(name, nodes.NameExpr) or name.node is not None:
            return False
        # The names in another module are bound less thoroughly, and `import *` may bring any.
        home = self.home(name)
        has_a_star = any(isinstance(each, nodes.ImportAll) for each in home.statements)
        return home is self.here and not has_a_star

    def class_of(self, instance: Expression) -> TypeInfo | None:
        """The class of an object, from the call that made it or else from an annotation."""
        made = self.resolve(instance)
        if isinstance(made, CallExpr):
            return self.home(made).owner(made.callee)
        if isinstance(made, nodes.NameExpr) and (own := self.home(made).owner(made)):
            return own
        variable = self.home(instance).symbol(instance)
        held = get_proper_type(variable.type) if isinstance(variable, Var) else None
        return held.type if isinstance(held, Instance) else None

    # Functions.

    def function(self, expr: Expression) -> FuncItem | None:
        """The `def` or lambda that is sure to run when `expr` is called."""
        match self.callees(expr):
            case [only] if only:
                return only.function
        return None

    def callees(self, expr: Expression) -> list[Callee | None]:
        """Each function that may run when `expr` is called, and None for one that is not seen."""
        found = []
        for value, frame in self.follow(expr):
            if not is_none(value):
                with self.within(frame):
                    found.append(self._callee(value))
        return found

    def called(self, callee: Callee, call: CallExpr) -> Frame:
        """The frame in which a call runs its function."""
        frame = {**self.frame, **callee.frame}
        own = {each.variable for each in callee.function.arguments}
        for parameter, argument in callee.arguments(call).items():
            # In a recursive call, a parameter would stand for something made of itself.
            mentioned = {getattr(each, "node", None) for each in get_subexpressions(argument)}
            is_rebound = parameter in frame and bool(mentioned & frame.keys())
            if not mentioned & own and not is_rebound:
                frame[parameter] = argument
        return frame

    def definition(self, node: SymbolNode | None) -> FuncDef | None:
        """The syntax of one of the user's functions, whatever decorates it."""
        function = without_decorators(node)
        if not isinstance(function, FuncDef):
            return None
        if function in self.home(function).control:
            return function
        home = self.module(module_of(function))
        same = home.functions_named(function.fullname) if home else []
        return same[0] if len(same) == 1 else None

    def function_of(self, parameter: Var) -> FuncDef | None:
        for home in self._loaded.values():
            if home and parameter in home.parameters:
                return home.parameters[parameter]
        return None

    def method(self, info: TypeInfo, name: str) -> Callee | None:
        found = info.get(name)
        return self.as_callee(found.node) if found else None

    def _callee(self, value: Expression) -> Callee | None:
        match value:
            case nodes.LambdaExpr():
                return Callee(value, self.frame, value.arguments)
            case CallExpr(callee=nodes.RefExpr(fullname="functools.partial"), args=[_, *_]):
                return self._partial(value)
            case CallExpr(callee=nodes.RefExpr(node=TypeInfo() as made)):
                return self.method(made, "__call__")
        return self.as_callee(self.symbol(value))

    def as_callee(self, node: SymbolNode | None) -> Callee | None:
        function = self.definition(node)
        if function is None or not self._is_undisguised(function):
            return None
        return self.undecorated(function)

    def undecorated(self, function: FuncDef) -> Callee:
        is_a_method = bool(function.info) and not function.is_static
        parameters = function.arguments[1:] if is_a_method else function.arguments
        return Callee(function, self.frame, parameters)

    def _partial(self, made: CallExpr) -> Callee | None:
        inner, *others = self.callees(made.args[0]) or [None]
        if inner is None or others:
            return None
        rest = CallExpr(made.args[0], made.args[1:], made.arg_kinds[1:], made.arg_names[1:])
        given = inner.arguments(rest)
        left = [each for each in inner.parameters if each.variable not in given]
        return Callee(inner.function, self.called(inner, rest), left)

    def _is_undisguised(self, function: FuncDef) -> bool:
        """Whether its callers get what a function returns, whatever decorates it."""
        around = self.home(function).control.parent(function)
        decorators = around.decorators if isinstance(around, nodes.Decorator) else []
        return all(self._passes_on(getattr(each, "callee", each)) for each in decorators)

    def _passes_on(self, decorator: Expression, depth: int = 3) -> bool:
        """Whether each wrapper in a decorator only returns the result of the function it wraps."""
        outer = self.definition(self.symbol(decorator))
        if outer is None:
            return getattr(decorator, "name", None) in PLAIN
        inner = [each for each in within(outer.body, nested=True) if isinstance(each, FuncDef)]
        passed: set[object] = {*inner}
        passed |= {argument.variable for each in (outer, *inner) for argument in each.arguments}
        for function in (outer, *inner):
            for value in filter(None, returned_by(function)):
                if self._named_in(value) <= passed:
                    continue
                # It may only set up another decorator.
                if function is not outer or not isinstance(value, CallExpr) or depth == 0:
                    return False
                if not self._passes_on(value.callee, depth - 1):
                    return False
        return True

    def _named_in(self, result: Expression) -> set[object]:
        """The functions that a result is, or is a call of."""
        home = self.home(result)
        match result:
            case nodes.ConditionalExpr():
                return self._named_in(result.if_expr) | self._named_in(result.else_expr)
            case nodes.AwaitExpr():
                return self._named_in(result.expr)
            case CallExpr(callee=nodes.RefExpr(fullname=name)) if name in TRANSPARENT:
                return self._named_in(result.args[-1])
            case nodes.NameExpr() if isinstance(home.value(result), CallExpr | nodes.AwaitExpr):
                return self._named_in(home.value(result) or result)
        node = getattr(getattr(result, "callee", result), "node", None)
        return {getattr(node, "func", node)}

    # One step back.

    def _only_value(self, expr: Expression) -> Expression | None:
        """The one alternative of a name or a call, if nothing changes it on the way."""
        if isinstance(expr, nodes.AwaitExpr) and isinstance(expr.expr, CallExpr):
            return self._only_result(self.symbol(expr.expr.callee), awaited=True)
        if isinstance(expr, CallExpr):
            return self._only_result(self.symbol(expr.callee))
        if isinstance(expr, nodes.IndexExpr):
            found = self._looked_up(expr) if isinstance(expr.index, nodes.StrExpr) else []
            return found[0].expr if len(found) == 1 else None
        home = self.home(expr)
        node = self.symbol(expr)
        if isinstance(node, nodes.Decorator) and node.func.is_property:
            return self._only_result(node)
        if not isinstance(node, Var) or self._is_opaque(node, home):
            return None
        if home.of(expr):
            return self.frame.get(node) if self._is_looped(expr) else home.value(expr)
        if home.is_changed(node):
            return None
        if node in self.frame or node in home.parameters:
            given = self._values(expr)
            return given[0] if len(given) == 1 else None
        origin = self.module(module_of(node))
        return origin.only_value(node) if origin else None

    def _values(self, ref: Expression) -> list[Expression]:
        """What a variable may have been set to, whatever has changed that value since."""
        home = self.home(ref)
        node = self.symbol(ref)
        if isinstance(node, nodes.Decorator) and node.func.is_property:
            getter = self.definition(node)
            return [*filter(None, returned_by(getter))] if getter else []
        if not isinstance(node, Var) or self._is_opaque(node, home):
            return []
        if node in self.frame and (self._is_looped(ref) or not home.of(ref)):
            return [self.frame[node]]
        bindings = home.reaching(ref)
        if not bindings and node in home.parameters:
            return self._given(node, home)
        if not bindings and (origin := self.module(module_of(node))):
            bindings = origin.last_values(node)
        found = []
        for binding in bindings:
            if binding.block:
                found.append(binding.value)
            # This binding stands for what a parameter was given.
            elif binding.value is ref and (given := self._given(node, home)):
                found += given
            else:
                return []
        return found

    def _is_looped(self, ref: Expression) -> bool:
        """Whether a name has its value from a loop, or from unpacking."""
        return [bool(each.block) for each in self.home(ref).reaching(ref)] == [False]

    def _given(self, parameter: Var, home: Bindings) -> list[Expression]:
        """The argument for a parameter: in the frame, or else in the module's only call."""
        if parameter in self.frame:
            return [self.frame[parameter]]
        function = home.parameters.get(parameter)
        if function is None or not self._heeds_callers:
            return []
        if is_generic(function.type) or (function.info and function.info.is_generic()):
            return []  # It is written for any argument, and its signature says how.
        calls = home.calls_of(function)
        if len(calls) != 1 or home.control.is_inside(calls[0], function):
            return []
        # A method's calls are found by its name, which the libraries' methods may have too.
        if function.name in FOLLOWED_METHODS and self.symbol(calls[0].callee) is not function:
            return []
        argument = self.undecorated(function).arguments(calls[0])
        return [argument[parameter]] if parameter in argument else []

    def _is_opaque(self, variable: Var, home: Bindings) -> bool:
        """Whether a name in a class may be something else than it is assigned there."""
        if variable.info and variable.info.is_enum:
            return True  # It is a member, which only holds that value.
        # A call of the class may set a field.
        is_declared = not (variable.is_inferred or variable.is_classvar)
        return variable.is_initialized_in_class and is_declared and home.is_given(variable)

    def _looked_up(self, read: nodes.IndexExpr) -> list[Bound]:
        """The values that a dict has under a key, or all of them if the key is computed."""
        entries = self.entries(read.base) or []
        wanted = self.resolve(read.index)
        found = []
        for key, value in entries:
            written = self.resolve(key)
            are_texts = isinstance(wanted, nodes.StrExpr) and isinstance(written, nodes.StrExpr)
            # A computed key may be any, on either side.
            if not are_texts or getattr(wanted, "value", "") == getattr(written, "value", ""):
                found.append(Bound(value, self.frame))
        return found

    def _results(self, call: CallExpr) -> list[Bound]:
        found = []
        for callee in self.callees(call.callee):
            if callee is None or callee.function.is_generator or self.is_replaced(callee.function):
                return []
            frame = self.called(callee, call)
            found += [Bound(each, frame) for each in returned_by(callee.function) if each]
        return found

    def _only_result(self, node: SymbolNode | None, *, awaited: bool = False) -> Expression | None:
        """What a function always returns. Of a generic one, the signature says more."""
        callee = self.as_callee(node)
        if callee is None:
            return None
        function = callee.function
        if function.is_coroutine != awaited or function.is_generator or is_generic(function.type):
            return None
        first, *others = returned_by(function) or [None]
        return None if others or self.is_replaced(function) else first

    def is_replaced(self, method: FuncItem) -> bool:
        """Whether a subclass in this module overrides it, or it only raises so that one will."""
        if not method.info:
            return False
        if only_raises(method):
            return True
        if method.info not in self.here.subclassed:
            return False
        for other in self.here.functions:
            if other.name == method.name and other.info and method.info in other.info.mro[1:]:
                return True
        return False

    def _is_circular(self, value: Expression) -> bool:
        """Whether a value is defined by itself, as far as the loaded modules show."""
        if value not in self._circular:
            self._circular[value] = True  # While it is being looked into, it is not followed.
            with self.within({}):
                leads_back = self._leads_back(value)
            self._circular[value] = leads_back
            return leads_back
        return self._circular[value]

    def _leads_back(self, start: Expression) -> bool:
        seen: set[Expression] = set()
        pending = [start]
        while pending:
            for part in get_subexpressions(pending.pop()):
                node = self.home(part).symbol(part.callee if isinstance(part, CallExpr) else part)
                # Loading a module only to look for a circle would make its text a dependency.
                is_at_hand = node and module_of(node) in ("", *self._loaded)
                value = self._only_value(part) if is_at_hand else None
                if value and value not in seen:
                    seen.add(value)
                    pending.append(value)
        return start in seen


def is_users(module: MypyFile) -> bool:
    """Whether a module is source that is not installed: the user's own."""
    is_library = module.fullname.partition(".")[0] in LIBRARIES
    return not (module.is_stub or is_library or is_installed(module.path))


def is_generic(function: object) -> TypeGuard[CallableType]:
    return isinstance(function, CallableType) and bool(function.variables)


def module_of(node: SymbolNode) -> str:
    info = getattr(without_decorators(node), "info", None)
    return info.module_name if info else node.fullname.rpartition(".")[0]

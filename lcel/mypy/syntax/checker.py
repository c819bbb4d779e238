"""The plugin's dealings with mypy's checker. Whatever is private to mypy is used here only."""

from functools import lru_cache
from typing import NamedTuple, cast

from mypy.checker import TypeChecker
from mypy.errorcodes import ErrorCode
from mypy.errors import ErrorInfo
from mypy.lookup import lookup_fully_qualified
from mypy.messages import format_type_bare
from mypy.nodes import (
    CallExpr,
    Context,
    Expression,
    FuncItem,
    MemberExpr,
    OpExpr,
    TempNode,
    TypeInfo,
)
from mypy.plugin import CheckerPluginInterface
from mypy.types import CallableType, Instance, TupleType, Type

from lcel.mypy import survey
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.syntax.bindings import Bindings

PIPELINE = ErrorCode(survey.PIPELINE, "Check that each step gets what it needs", "General")
SURVEY = ErrorCode(survey.SURVEY, "Note what lcel check counts", "General", default_enabled=False)


class TrialCheck(NamedTuple):
    """What mypy makes of an expression: its type, its errors and the types of its parts."""

    type: Type
    errors: list[ErrorInfo]
    parts: dict[Expression, Type]


class Checker:
    """The checker, as it stands at the call that a hook was asked about."""

    def __init__(self, api: CheckerPluginInterface) -> None:
        self._mypy = cast(TypeChecker, api)

    @property
    def bindings(self) -> Bindings:
        return _bindings(self._mypy)

    def is_checking(self) -> bool:
        """False in a function that has no annotations, or that mypy will come back to."""
        return self._mypy.in_checked_function() and not self._mypy.current_node_deferred

    def named(self, fullname: str, *args: Type) -> Instance:
        return self._mypy.named_generic_type(fullname, list(args))

    def defined(self, *fullnames: str) -> TypeInfo | None:
        """The first of these classes whose module the checked code has imported."""
        symbols = (lookup_fully_qualified(name, self._mypy.modules) for name in fullnames)
        found = (symbol.node for symbol in symbols if symbol)
        return next((node for node in found if isinstance(node, TypeInfo)), None)

    def defines(self, function: FuncItem) -> bool:
        """Whether the function is in this module. Another's body may not have been loaded."""
        module = (
            function.info.module_name if function.info else function.fullname.rpartition(".")[0]
        )
        return not module or module == self._mypy.tree.fullname

    def imports_a_user_of(self, name: str) -> bool:
        """Whether a module that this one imports from, other than lcel's, has imported `name`."""
        tree, modules = self._mypy.tree, self._mypy.modules
        origins = {each.fullname or "" for each in tree.names.values()}
        origins |= {origin.rpartition(".")[0] for origin in origins}
        others = (origins & modules.keys()) - {tree.fullname}
        return any(name in modules[each].names for each in others if not each.startswith("lcel"))

    def tuple_of(self, items: list[Type]) -> TupleType:
        return TupleType(items, self.named("builtins.tuple", ANY))

    def text(self, value: Type) -> str:
        return format_type_bare(value, self._mypy.options)

    def trial(
        self,
        expr: Expression,
        expected: Type | None = None,
        given: dict[Expression, Type] | None = None,
    ) -> TrialCheck:
        """Check an expression, with the types of some parts `given`, and report nothing."""
        mypy, given = self._mypy, given or {}
        mypy._type_maps.append(dict(given))
        outer = mypy.expr_checker.type_overrides
        mypy.expr_checker.type_overrides = outer | given
        with mypy.msg.filter_errors(save_filtered_errors=True) as watcher:
            found = mypy.expr_checker.accept(expr, expected, always_allow_any=True)
        mypy.expr_checker.type_overrides = outer
        errors = [error for error in watcher.filtered_errors() if error.severity == "error"]
        return TrialCheck(found, errors, mypy._type_maps.pop())

    def type_of(self, expr: Expression) -> Type:
        """The type of an expression. mypy reports its errors itself."""
        mypy = self._mypy
        # Checking each level of nested steps again would take exponential time. But the type
        # that mypy has stored may come from another visit to the lambda around the expression.
        if isinstance(expr, CallExpr | OpExpr) and not mypy.expr_checker.in_lambda_expr:
            if not mypy.has_type(expr):
                mypy.store_types(self.trial(expr).parts)
            if mypy.has_type(expr):
                return mypy.lookup_type(expr)
        return self.trial(expr).type

    def recorded(self, expr: Expression) -> Type:
        """The type that mypy found where the expression stands, with names narrowed as there."""
        return self._mypy.lookup_type(expr) if self._mypy.has_type(expr) else ANY

    def member(self, owner: Type, name: str) -> TrialCheck:
        return self.trial(MemberExpr(TempNode(owner), name))

    def expected(self, expr: Context) -> Type | None:
        """The type that the code around the hooked expression declares for it."""
        context = self._mypy.expr_checker.type_context[-1]
        # After an error in a `return`, mypy tries again with no context and forgets the error.
        # Nor has it any context for a value that is named first and then returned.
        if context is None and expr in self.bindings.returned and self._mypy.return_types:
            context = self._mypy.return_types[-1]
        return context

    def takes(self, signature: CallableType, call: CallExpr) -> bool:
        """Whether the number and the names of the call's arguments suit the signature."""
        kinds, function = signature.arg_kinds, self.named("builtins.function")
        loose = CallableType([ANY] * len(kinds), kinds, signature.arg_names, ANY, function)
        blanks: list[Expression] = [TempNode(ANY) for _ in call.args]
        probe = CallExpr(TempNode(loose), blanks, call.arg_kinds, call.arg_names)
        return not self.trial(probe).errors

    def report(self, message: str, where: Context, *, hooked: Context) -> None:
        """Report a bug at `where`, from a hook on the expression `hooked`."""
        # mypy watches an operator with two filters. An error seen by them has it try the reflected
        # method, give the pipe the type Any and add messages of its own.
        watchers = self._mypy.errors._watchers
        lifted = [watchers.pop() for _ in range(2 if isinstance(hooked, OpExpr) else 0)]
        self._mypy.msg.fail(message, where, code=PIPELINE)
        watchers.extend(reversed(lifted))


@lru_cache(maxsize=1)
def _bindings(mypy: TypeChecker) -> Bindings:
    # mypy makes a new checker whenever it reads a module anew, under dmypy too.
    return Bindings(mypy.tree)

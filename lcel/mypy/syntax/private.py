"""The plugin's dealings with mypy's checker. What is private to it is used here only."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from os.path import abspath
from typing import NamedTuple, TypeAlias, cast

from mypy.checker import TypeChecker
from mypy.errorcodes import ErrorCode
from mypy.errors import ErrorInfo
from mypy.lookup import lookup_fully_qualified
from mypy.messages import format_type_bare
from mypy.nodes import Context, Expression, MypyFile, OpExpr, TypeInfo
from mypy.plugin import AnalyzeTypeContext, CheckerPluginInterface
from mypy.semanal import SemanticAnalyzer
from mypy.typeanal import TypeAnalyser
from mypy.types import Instance, TupleType, Type

from lcel.mypy import survey
from lcel.mypy.algebra.failures import with_plain_rows
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.syntax import consulted
from lcel.mypy.syntax.sources import Sources

PIPELINE = ErrorCode(survey.PIPELINE, "Check that each step gets what it needs", "General")
SURVEY = ErrorCode(survey.SURVEY, "Note what lcel check counts", "General", default_enabled=False)

Types: TypeAlias = dict[Expression, Type]


class TrialCheck(NamedTuple):
    """What mypy makes of an expression: its type, its errors and the types of its parts."""

    type: Type
    errors: list[ErrorInfo]
    parts: Types


class Mypy:
    """mypy's checker, as it stands at the call that a hook was asked about."""

    def __init__(self, api: CheckerPluginInterface) -> None:
        self._mypy = cast(TypeChecker, api)

    @property
    def sources(self) -> Sources:
        return _sources(self._mypy)

    def is_checking(self) -> bool:
        """False in a function that has no annotations, or that mypy will come back to."""
        return self._mypy.in_checked_function() and not self._mypy.current_node_deferred

    def is_in_lambda(self) -> bool:
        return self._mypy.expr_checker.in_lambda_expr

    def is_in_scope(self, expr: Context) -> bool:
        """Whether the expression is in this module, and mypy is in the function around it."""
        home = self.sources.home(expr)
        function = home.expressions.get(expr) if isinstance(expr, Expression) else None
        return home is self.sources.here and function in (None, *self._mypy.scope.stack)

    def named(self, fullname: str, *args: Type) -> Instance:
        return self._mypy.named_generic_type(fullname, list(args))

    def defined(self, *fullnames: str) -> TypeInfo | None:
        """The first of these classes whose module the checked code has imported."""
        symbols = (lookup_fully_qualified(name, self._mypy.modules) for name in fullnames)
        found = (symbol.node for symbol in symbols if symbol)
        return next((node for node in found if isinstance(node, TypeInfo)), None)

    def tuple_of(self, items: list[Type]) -> TupleType:
        return TupleType(items, self.named("builtins.tuple", ANY))

    def text(self, value: Type) -> str:
        return with_plain_rows(format_type_bare(value, self._mypy.options))

    def checked(self, expr: Expression, expected: Type | None, given: Types) -> TrialCheck:
        """Check an expression, with the types of some parts `given`, and report nothing."""
        mypy = self._mypy
        mypy._type_maps.append(dict(given))
        outer, passes = mypy.expr_checker.type_overrides, mypy.pass_num
        mypy.expr_checker.type_overrides = outer | given
        if not self.is_in_scope(expr):  # A type that is not known yet is no reason to come back.
            mypy.pass_num = mypy.last_pass
        with mypy.msg.filter_errors(save_filtered_errors=True) as watcher:
            found = mypy.expr_checker.accept(expr, expected, always_allow_any=True)
        mypy.expr_checker.type_overrides, mypy.pass_num = outer, passes
        errors = [error for error in watcher.filtered_errors() if error.severity == "error"]
        return TrialCheck(found, errors, mypy._type_maps.pop())

    def recorded(self, expr: Expression) -> Type | None:
        """The type that mypy found where the expression stands, with names narrowed as there."""
        overridden = self._mypy.expr_checker.type_overrides.get(expr)
        return overridden or (self._mypy.lookup_type(expr) if self._mypy.has_type(expr) else None)

    def record(self, types: Types) -> None:
        self._mypy.store_types(types)

    def override(self, types: Mapping[Expression, Type | None]) -> None:
        """Have mypy take these types for these expressions, or for None its own again."""
        for expr, held in types.items():
            self._mypy.expr_checker.type_overrides.pop(expr, None)
            if held:
                self._mypy.expr_checker.accept(expr)  # Its errors are still due.
                self._mypy.expr_checker.type_overrides[expr] = held
                self.record({expr: held})

    def expected(self, expr: Context) -> Type | None:
        """The type that the code around the hooked expression declares for it."""
        context = self._mypy.expr_checker.type_context[-1]
        # After an error in a `return`, mypy tries again with no context and forgets the error.
        # Nor has it any context for a value that is named first and then returned.
        is_returned = expr in self.sources.here.returned and self.is_in_scope(expr)
        if context is None and is_returned and self._mypy.return_types:
            context = self._mypy.return_types[-1]
        return context

    def report(self, message: str, where: Context, *, hooked: Context) -> None:
        """Report a bug at `where`, from a hook on the expression `hooked`."""
        if (home := self.sources.home(where)) is not self.sources.here:
            if self.is_ignored(where):
                return
            message, where = f"{message}, at {home.module.path}:{where.line}", hooked
        where = hooked if self.is_ignored(hooked) else where
        # mypy watches an operator with two filters. An error seen by them has it try the reflected
        # method, give the pipe the type Any and add messages of its own.
        with self._unwatched(2 if isinstance(hooked, OpExpr) else 0):
            self._mypy.msg.fail(message, where, code=PIPELINE)

    def is_surveying(self, hooked: Context) -> bool:
        return SURVEY in self._mypy.options.enabled_error_codes and self.is_in_scope(hooked)

    def place(self, expr: Context) -> survey.Place:
        file = abspath(self.sources.home(expr).module.path)
        return survey.Place(
            file, expr.line, expr.column + 1, expr.end_line or 0, expr.end_column or 0
        )

    def is_ignored(self, expr: Context) -> bool:
        """Whether the line says `# type: ignore[pipeline]`."""
        return survey.PIPELINE in self.sources.home(expr).module.ignored_lines.get(expr.line, ())

    def note(self, fact: survey.Subject | survey.Place) -> None:
        """Leave a fact for `lcel check`."""
        with self._unwatched(len(self._mypy.errors._watchers)):
            self._mypy.msg.note(survey.noted(fact), Context(1), code=SURVEY)

    @contextmanager
    def _unwatched(self, count: int) -> Iterator[None]:
        watchers = self._mypy.errors._watchers
        lifted = [watchers.pop() for _ in range(count)]
        yield
        watchers.extend(reversed(lifted))


@lru_cache(maxsize=1)
def _sources(mypy: TypeChecker) -> Sources:
    # mypy makes a new checker whenever it reads a module anew, under dmypy too.
    read = partial(consulted.read, reader=mypy.tree.fullname, options=mypy.options)
    return Sources(mypy.tree, mypy.modules, read)


def module_being_read(ctx: AnalyzeTypeContext) -> MypyFile:
    return cast(SemanticAnalyzer, cast(TypeAnalyser, ctx.api).api).cur_mod_node

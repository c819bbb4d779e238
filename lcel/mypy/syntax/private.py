"""The plugin's dealings with mypy. What is private to mypy is used here, and nowhere else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import lru_cache
from io import StringIO
from typing import Any, NamedTuple, TypeAlias, cast

from mypy.checker import TypeChecker
from mypy.checkexpr import has_erased_component as has_erased_component
from mypy.errorcodes import ErrorCode
from mypy.errors import ErrorInfo
from mypy.lookup import lookup_fully_qualified
from mypy.messages import format_type_bare
from mypy.nodes import (
    Block,
    Context,
    Expression,
    FuncDef,
    MypyFile,
    Statement,
    SymbolNode,
    TypeInfo,
    Var,
)
from mypy.plugin import AnalyzeTypeContext, CheckerPluginInterface
from mypy.semanal import SemanticAnalyzer
from mypy.typeanal import TypeAnalyser
from mypy.types import CallableType, Instance, NoneType, ProperType, TupleType, Type

from lcel.mypy import survey
from lcel.mypy.algebra.failures import in_plain_words, is_ours
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.syntax import consulted
from lcel.mypy.syntax.sources import Sources

PUT_OFF = "<put off>"
ELSEWHERE = "<elsewhere>"

Types: TypeAlias = dict[Expression, Type]


class TrialCheck(NamedTuple):
    """What mypy makes of an expression: its type, its errors and the types of its parts."""

    type: Type
    errors: list[ErrorInfo]
    parts: Types


class Mypy(ABC):
    """mypy's checker, as it stands at the call that a hook was asked about."""

    def __init__(self, api: CheckerPluginInterface) -> None:
        self._mypy = cast(TypeChecker, api)

    @property
    @abstractmethod
    def sources(self) -> Sources:
        """The syntax of this module, and of those that it leads to."""

    def is_surveying(self) -> bool:
        """Whether it is `lcel check` that runs mypy."""
        return survey.is_on(self._mypy.options)

    def is_silent(self) -> bool:
        """Whether mypy drops the errors of this module, which it reads only for its types."""
        return self._mypy.path in self._mypy.errors.ignored_files

    def has_error_on(self, line: int) -> bool:
        """Whether mypy has found an error of its own on a line, or is told to ignore one there."""
        mypy = self._mypy
        found = mypy.errors.error_info_map.get(mypy.path, ())
        is_ignored = bool(mypy.errors.used_ignored_lines[mypy.path].get(line))
        codes = (each.code for each in found if each.line == line and each.severity == "error")
        return is_ignored or any(code and not is_ours(code) for code in codes)

    def is_in_trial(self) -> bool:
        return _session(self._mypy).trials > 0

    def is_ending(self) -> bool:
        """Whether mypy has been through the module."""
        return _session(self._mypy).is_ending

    def raises_faults(self) -> bool:
        """Whether mypy is run with `--raise-exceptions`, to find a fault.

        `lcel check` sets that option too, but only so that mypy does not exit by itself.
        """
        return self._mypy.options.raise_exceptions and not self.is_surveying()

    def source(self, module: MypyFile) -> bytes:
        mypy = self._mypy
        return consulted.read(module, reader=mypy.tree.fullname, options=mypy.options)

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

    def symbol(self, fullname: str) -> SymbolNode | None:
        found = lookup_fully_qualified(fullname, self._mypy.modules)
        return found.node if found else None

    def tuple_of(self, items: list[Type]) -> TupleType:
        return TupleType(items, self.named("builtins.tuple", ANY))

    def text(self, value: Type) -> str:
        return in_plain_words(format_type_bare(value, self._mypy.options))

    def checked(self, expr: Expression, expected: Type | None, given: Types) -> TrialCheck:
        """Check an expression, with the types of some parts `given`, and report nothing."""
        mypy = self._mypy
        expressions = self._mypy.expr_checker
        # The types that it finds go into a map of their own, so mypy forgets the trial.
        mypy._type_maps.append(dict(given))
        outer = expressions.type_overrides, expressions.expr_cache, mypy.pass_num
        depth = len(mypy.scope.stack)
        if given:  # What mypy remembers of an expression holds for other types of its parts.
            expressions.type_overrides = expressions.type_overrides | given
            expressions.expr_cache = {}
        if not self.is_in_scope(expr):
            # A type that is not known yet is no reason to come back.
            mypy.pass_num = mypy.last_pass
            if mypy.scope.current_function() is None:  # mypy fails on a `self` outside any.
                mypy.scope.stack.append(FuncDef(ELSEWHERE, [], Block([])))
        _session(mypy).trials += 1
        with _muted(), mypy.msg.filter_errors(save_filtered_errors=True) as watcher:
            found = expressions.accept(expr, expected, always_allow_any=True)
        _session(mypy).trials -= 1
        del mypy.scope.stack[depth:]
        expressions.type_overrides, expressions.expr_cache, mypy.pass_num = outer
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

    # Order.

    def is_last_pass(self) -> bool:
        return self._mypy.pass_num >= self._mypy.last_pass

    def is_skipping_bodies(self) -> bool:
        """Whether mypy is going through the top level alone, and will do the functions later."""
        return not self._mypy.recurse_into_functions

    def put_off(self, statement: Statement) -> None:
        """Have mypy check a statement in its next pass over the module, unless it has one to."""
        mypy = self._mypy
        if any(each.node.name == PUT_OFF for each in mypy.deferred_nodes):
            return
        signature = CallableType([], [], [], NoneType(), self.named("builtins.function"))
        function = FuncDef(PUT_OFF, [], Block([statement]), signature)
        set_full_name(function, mypy.tree.fullname)  # The daemon files its errors under this name.
        function.set_line(statement)
        mypy.defer_node(function, None)

    @contextmanager
    def ending(self) -> Iterator[None]:
        """Work from inside a call's hook as if outside it, where no filter catches a message."""
        _session(self._mypy).is_ending = True
        with self._unwatched(len(self._mypy.errors._watchers)):
            yield
        _session(self._mypy).is_ending = False

    # Messages.

    def fail(self, message: str, where: Context, code: ErrorCode, *, lifting: int = 0) -> None:
        """Report an error, past that many of the filters that mypy has set."""
        with self._unwatched(lifting):
            self._mypy.msg.fail(message, where, code=code)

    def note(self, text: str, where: Context, code: ErrorCode, *, lifting: int | None) -> None:
        """Leave a note, past that many filters, or for None past them all."""
        with self._unwatched(len(self._mypy.errors._watchers) if lifting is None else lifting):
            self._mypy.msg.note(text, where, code=code)

    @contextmanager
    def _unwatched(self, count: int) -> Iterator[None]:
        watchers = self._mypy.errors._watchers
        lifted = [watchers.pop() for _ in range(count)]
        yield
        watchers.extend(reversed(lifted))

    # Failures.

    @contextmanager
    def unwinding(self) -> Iterator[None]:
        """After an exception, put mypy back as it was. It does not expect to go on after one."""
        mypy = self._mypy
        expressions = self._mypy.expr_checker
        session = _session(mypy)
        # Each of these is pushed and popped with no `finally`.
        stacks: list[list[Any]] = [
            *(mypy._type_maps, mypy.errors._watchers, mypy.scope.stack, mypy.return_types),
            *(mypy.binder.frames, mypy.binder.options_on_return, mypy.dynamic_funcs),
            *(mypy.partial_types, expressions.type_context, mypy.msg._disable_type_names),
        ]
        contents = [[*each] for each in stacks]
        fields: list[tuple[object, str]] = [
            (mypy, "pass_num"),
            (mypy, "binder"),
            (session, "trials"),
        ]
        fields += [(expressions, each) for each in EXPRESSION_STATE]
        values = [getattr(owner, name) for owner, name in fields]
        flushed = {*mypy.errors.flushed_files}
        try:
            yield
        except BaseException:
            for stack, content in zip(stacks, contents):
                stack[:] = content
            for (owner, name), value in zip(fields, values):
                setattr(owner, name, value)
            mypy.errors.flushed_files = flushed
            raise


EXPRESSION_STATE = ("type_overrides", "expr_cache", "in_lambda_expr", "is_callee")


@contextmanager
def _muted() -> Iterator[None]:
    """Where mypy fails, it prints all that it has found and a call for a bug report, then exits."""
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        yield


class _Session:
    """What the plugin keeps while mypy checks one module."""

    def __init__(self, mypy: TypeChecker) -> None:
        self.trials = 0
        self.is_ending = False


# mypy makes a new checker whenever it reads a module anew, under dmypy too. It takes turns between
# the modules of an import cycle.
_session = lru_cache(maxsize=16)(_Session)


def set_name(node: FuncDef | Var, name: str) -> None:
    node._name = name


def set_full_name(node: FuncDef | MypyFile, name: str) -> None:
    node._fullname = name


def promotions(info: TypeInfo) -> list[ProperType]:
    """The other types that a class passes for, as `int` does for `float`. It may be changed."""
    return info._promote


def module_being_read(ctx: AnalyzeTypeContext) -> MypyFile | None:
    """None if it is the checker that reads a type, as in the argument for a `TypeForm`."""
    reader = cast(TypeAnalyser, ctx.api).api
    return reader.cur_mod_node if isinstance(reader, SemanticAnalyzer) else None

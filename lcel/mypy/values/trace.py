"""The type that a value really has, if it comes from one of the libraries.

mypy goes by annotations, and gives a name one type. This goes by where a value was made: through
assignments, loops, attributes, helpers and generators, whatever they are declared to be. What does
not come from a library has no type here, so nothing is ever said about it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr, NameExpr, Var
from mypy.server.subexpr import get_subexpressions
from mypy.typeops import make_simplified_union
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    Overloaded,
    ProperType,
    TupleType,
    Type,
    TypeOfAny,
    get_proper_type,
)
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.names import (
    is_library_class,
    is_library_method,
    library_base,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.needs import SCALARS
from lcel.mypy.algebra.shapes import ANY, is_unknown
from lcel.mypy.pipelines.rows import as_type, is_row, opened
from lcel.mypy.pipelines.summary import is_vague, runnable_arguments
from lcel.mypy.syntax.bindings import Binding, Bindings, is_none
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.sources import Callee, Sources, module_of
from lcel.mypy.syntax.statements import is_f_string, is_pipe, method_name, receiver, returned_by
from lcel.mypy.syntax.workers import run_by_a_worker
from lcel.mypy.values.guesses import of_any_step
from lcel.mypy.values.kinds import (
    argument_of,
    can_be,
    in_common,
    is_a_model,
    is_config,
    is_exactly,
    is_librarys,
    item_of,
    options,
    relatives,
)
from lcel.mypy.values.type_tests import is_doubted, proven_message

#: Python's functions that give back what they are given, or a part of it.
PASSING = ("list", "next", "anext", "reversed", "sorted", "enumerate", "iter", "tuple")
LISTED = ("BaseMessage", "Document")
#: How many helpers deep a value is followed.
DEEPEST = 4

Given: TypeAlias = Mapping[nodes.Context, Type]
#: What the libraries really give for an expression, where their annotations do not say.
Knows: TypeAlias = Callable[[Expression], Type | None]


class Trace:
    """Follows values, some of whose types are `given`: parameters, and reads of a state."""

    def __init__(self, checker: Checker, knows: Knows, given: Given, depth: int = 0) -> None:
        self.checker: Checker = checker
        self.sources: Sources = checker.sources
        self.given: Given = given
        self._knows = knows
        self._depth = depth
        self._types: dict[Expression, Type | None] = {}
        self._helpers: dict[object, Trace] = {}

    @property
    def is_in_a_helper(self) -> bool:
        return self._depth > 0

    def type_of(self, expr: Expression) -> Type | None:
        if expr not in self._types:
            self._types[expr] = None  # In case it is defined by itself.
            with self.sources.within({}):
                self._types[expr] = self._checked(expr)
        return self._types[expr]

    def despite_doubts(self, expr: Expression) -> Type | None:
        """The type of a name, even if the program asks what it is."""
        return self._derived(expr)

    def evident(self, expr: Expression) -> Type | None:
        """As `type_of`, and also of what the source spells out: a text, a dict, a function."""
        if traced := self.type_of(expr):
            return traced
        if is_doubted(self.sources.home(expr), expr):
            return None
        written = self.checker.resolve(expr)
        if kind := DISPLAYS.get(type(written)):
            count = {"builtins.dict": 2, "builtins.list": 1, "builtins.set": 1}.get(kind, 0)
            return self.checker.named(kind, *[ANY] * count)
        if isinstance(written, nodes.TupleExpr):
            return self.checker.tuple_of([ANY] * len(written.items))
        is_text = method_name(written) in ("format", "join") and isinstance(
            self.checker.resolve(receiver(written)), nodes.StrExpr
        )
        if is_text:
            return self.checker.named("builtins.str")
        is_code = isinstance(getattr(written, "node", None), DEFINITIONS)
        return self.checker.type_of(written) if is_code else None

    def in_helper(self, callee: Callee, call: CallExpr) -> Trace:
        """The trace of a function's body, for one call. It is this one if that gives it nothing."""
        typed = {var: self.type_of(value) for var, value in callee.arguments(call).items()}
        given = {var: held for var, held in typed.items() if held}
        if not given or self._depth >= DEEPEST:
            return self
        key = frozenset(given.items())
        if key not in self._helpers:
            known: dict[nodes.Context, Type] = {**self.given}
            known.update(given.items())
            self._helpers[key] = Trace(self.checker, self._knows, known, self._depth + 1)
        return self._helpers[key]

    def helper(self, call: CallExpr) -> Callee | None:
        """The user's function that a call runs, or the constructor of the user's class."""
        made = getattr(call.callee, "node", None)
        if isinstance(made, nodes.TypeInfo):
            return self.sources.method(made, "__init__")
        symbol = self.sources.symbol(call.callee)
        return self.sources.as_callee(symbol)

    def results(self, operation: Expression, operand: Expression, held: Type) -> list[Type | None]:
        """What an operation gives for each type that its operand may have. None if it fails."""
        found: list[Type | None] = []
        for option in options(held):
            trial = self.checker.trial(operation, None, self._parts(operation) | {operand: option})
            found.append(None if trial.errors else trial.type)
        return found

    def _parts(self, operation: Expression) -> dict[Expression, Type]:
        """Types for the other operands, so that only this operation is judged."""
        match operation:
            case nodes.IndexExpr(index=nodes.StrExpr() | nodes.IntExpr() | nodes.UnaryExpr()):
                return {}
            case nodes.IndexExpr(index=nodes.SliceExpr() as cut):
                return dict.fromkeys(filter(None, (cut.begin_index, cut.end_index)), ANY)
            case nodes.IndexExpr():
                return {operation.index: ANY}
            case nodes.OpExpr():
                return {each: self._if_present(each) for each in (operation.left, operation.right)}
            case CallExpr():
                return {each: ANY for each in operation.args if not isinstance(each, nodes.StrExpr)}
        return {}

    def _if_present(self, operand: Expression) -> Type:
        return make_simplified_union(options(self.evident(operand) or ANY) or [ANY])

    def _checked(self, expr: Expression) -> Type | None:
        home = self.sources.home(expr)
        if is_doubted(home, expr):
            return proven_message(home, expr)
        found = self.given.get(expr) or self._knows(expr) or self._derived(expr)
        if found is None or all(map(is_unknown, options(found))):
            found = of_any_step(self.checker, expr)
        if found is None:
            return None
        if any(is_exactly(each, "BaseLLM") for each in options(found)):
            return None  # Only an annotation says so, and people write it for a chat model too.
        if expr in home.changed and is_row(get_proper_type(found)):
            return as_type(self.checker, opened(get_proper_type(found)))
        return found

    def _derived(self, expr: Expression) -> Type | None:
        match expr:
            case NameExpr():
                return self._of_variable(expr)
            case MemberExpr() if owner := self.type_of(expr.expr):
                if not self.sources.of(expr):
                    return self._attribute(expr, owner)
                return self._of_variable(expr)
            case MemberExpr():
                return self._of_variable(expr)
            case nodes.IndexExpr(index=nodes.StrExpr(value="__interrupt__")):
                return self._questions_in(expr.base)
            case nodes.IndexExpr() if base := self.type_of(expr.base):
                return self._applied(expr, expr.base, base)
            case nodes.AwaitExpr() if work := run_by_a_worker(expr.expr):
                return self.type_of(work)
            case nodes.AwaitExpr() if pending := self.type_of(expr.expr):
                return argument_of(pending, "typing.Awaitable")
            case nodes.AwaitExpr(expr=CallExpr() as call):
                return self._through_asyncio(expr, call)
            case nodes.OpExpr() if is_pipe(expr):
                return library_instance(self.checker.known_type(expr), "Runnable")
            case nodes.OpExpr(op="+"):
                return self._of_sum(expr)
            case nodes.ListExpr() if expr not in self.sources.home(expr).changed:
                return self._of_list(expr)
            case nodes.ListComprehension():
                return self._list_of([self.type_of(expr.generator.left_expr)])
            case CallExpr():
                return self._of_call(expr)
            case nodes.ConditionalExpr() | nodes.OpExpr(op="or") | nodes.AssignmentExpr():
                return self._agreed(each.expr for each in self.sources.alternatives(expr))
        return None

    def _questions_in(self, result: Expression) -> Type | None:
        """A result has them in a list, and a stream's chunk in a tuple."""
        question = self.checker.defined("langgraph.types.Interrupt")
        if question is None or not is_row(get_proper_type(self.type_of(result) or ANY)):
            return None
        return self.checker.named("typing.Sequence", fill_typevars_with_any(question))

    def _through_asyncio(self, awaited: Expression, call: CallExpr) -> Type | None:
        """`wait_for` and its kin give what mypy says, if it is right about what they wait for."""
        if not callee_name(call).startswith("asyncio."):
            return None
        for pending in filter(method_name, call.args):
            if self.type_of(pending) != self.checker.known_type(pending):
                return None
        return self._as_declared(awaited)

    def _attribute(self, read: MemberExpr, owner: Type) -> Type | None:
        """A message of which only the base is known has `tool_calls` as an `AIMessage` has."""
        if read.name.startswith("__"):
            return None  # Python's and pydantic's own attributes are often declared amiss.
        if read.name == "value" and any(library_instance(each, "Item") for each in options(owner)):
            return None  # It is declared to be a dict, but a store keeps whatever it is given.
        found = self._applied(read, read.expr, owner)
        for relative in relatives(self.checker, owner):
            found = found or self._applied(read, read.expr, Instance(relative, []))
        return found

    def _applied(self, operation: Expression, operand: Expression, held: Type) -> Type | None:
        found = [each for each in self.results(operation, operand, held) if each]
        if not found:
            return None
        joined = make_simplified_union(found)
        # The libraries declare an attribute widely, as `str | list` for a text. `Any` says so.
        return joined if len(options(joined)) == 1 else make_simplified_union([joined, ANY])

    # Names.

    def _of_variable(self, ref: NameExpr | MemberExpr) -> Type | None:
        home = self.sources.home(ref)
        variable = self.sources.symbol(ref)
        if not isinstance(variable, Var):
            is_a_property = isinstance(variable, nodes.Decorator) and variable.func.is_property
            results = self.sources.alternatives(ref) if is_a_property else []
            return self._agreed(each.expr for each in results) or self._as_declared(ref)
        if _is_a_constant_from_elsewhere(home, variable):
            return None  # Reading that module would tie this one to its every edit.
        reaching = home.reaching(ref)
        if variable in self.given and all(each.value is ref for each in reaching):
            return self.given[variable]
        if _is_declared_any(variable) and variable not in home.parameters:
            return None
        # After `chain |= step` under a condition, it is not sure what the pipe gives.
        if variable.is_inferred and home.may_have_grown(ref):
            return None
        # It is set by a loop, a pattern or an unpacking.
        if len(reaching) == 1 and not reaching[0].block and reaching[0].value is not ref:
            return self._unpacked(home, reaching[0], ref)
        declared = None if variable.is_inferred else library_instance(variable.type, "Runnable")
        values = [each.expr for each in self.sources.alternatives(ref)]
        if declared and not is_vague(declared):
            is_belied = any(self._belies(each, declared) for each in values)
            return None if is_belied else declared
        is_a_list = any(isinstance(each, nodes.ListExpr) for each in values)
        found = self._of_list(ref) if is_a_list else self._agreed(values)
        annotation = get_proper_type(self.checker.declared_type(variable, home))
        if found and (reaching or is_unknown(annotation) or library_instance(found, "Runnable")):
            return found
        # An argument that belies its parameter's annotation is blamed where it is given.
        if found and not can_be(found, annotation):
            return None
        if variable.is_inferred and len({*filter(None, map(self.type_of, values))}) > 1:
            return None  # mypy gives a name the type of its first value.
        # An annotation often outlives the value that it was written for, except a step's.
        is_assigned = any(each.value is not ref for each in reaching)
        return self._as_declared(ref, runnables_only=is_assigned)

    def _belies(self, value: Expression, declared: Instance) -> bool:
        """A model with a structured output is often passed on as a chat model."""
        if not library_instance(declared, "BaseChatModel"):
            return False
        made = get_subexpressions(self.checker.resolve(value))
        return any(method_name(each) == "with_structured_output" for each in made)

    def _as_declared(self, expr: Expression, *, runnables_only: bool = False) -> Type | None:
        """The annotation, if it names one of the libraries' classes."""
        held = get_proper_type(self.checker.known_type(expr))
        found = options(held)
        if any(library_instance(each, "StateGraph") for each in found):
            return None  # People write this for a compiled graph too.
        if runnables_only and not all(library_instance(each, "Runnable") for each in found):
            return None
        return held if all(map(_is_or_lists_librarys, found)) else None

    def _unpacked(self, home: Bindings, binding: Binding, use: Expression) -> Type | None:
        """The type of a name that a loop, a pattern or an unpacking sets."""
        if isinstance(home.control.parent(binding.value), nodes.MatchStmt):
            return self.checker.recorded(use) if self._derived(binding.value) else None
        path: list[int] = []
        target: Expression = binding.target
        setter = home.control.parent(target)
        while isinstance(setter, nodes.TupleExpr | nodes.ListExpr):
            if any(isinstance(each, nodes.StarExpr) for each in setter.items):
                return None
            path.insert(0, setter.items.index(target))
            target = setter
            setter = home.control.parent(setter)
        held = self.type_of(binding.value)
        if isinstance(setter, nodes.ForStmt | nodes.GeneratorExpr | nodes.DictionaryComprehension):
            held = held and item_of(held)
        elif not isinstance(setter, nodes.AssignmentStmt):
            return None
        for index in path:
            whole = get_proper_type(held)
            is_long_enough = isinstance(whole, TupleType) and index < len(whole.items)
            held = whole.items[index] if isinstance(whole, TupleType) and is_long_enough else None
        return held

    def _agreed(self, values: Iterable[Expression]) -> Type | None:
        """The one type of several values. Of models, some may be unknown: all answer alike."""
        found = [self.type_of(each) for each in values if not self._is_a_stopgap(each)]
        known = [each for each in found if each]
        if not known:
            return None
        if common := in_common(found):
            return common
        step = _common_step(known)
        is_sure = len(known) == len(found) or library_instance(step, "BaseChatModel")
        return step if is_sure else None

    def _is_a_stopgap(self, value: Expression) -> bool:
        """None, or a text or a dict that stands in after `or`, or where something has raised."""
        if not isinstance(value, nodes.StrExpr | nodes.DictExpr) and not is_f_string(value):
            return is_none(value)
        control = self.sources.home(value).control
        match control.parent(value):
            case nodes.OpExpr(op="or", right=fallback) if fallback is value:
                return True
        return control.is_in_a_handler(value)

    # Lists.

    def _of_list(self, listed: Expression) -> Type | None:
        """A list that is put together from the libraries' values, with what is appended to it."""
        items = elements(self.sources, listed)
        if not items.is_complete:
            return None
        return self._list_of([self.type_of(each.expr) for each in items.found])

    def _list_of(self, items: list[Type | None]) -> Type | None:
        item = in_common(items)
        return self.checker.named("builtins.list", item) if item and is_a_model(item) else None

    def _of_sum(self, total: nodes.OpExpr) -> Type | None:
        left = self.type_of(total.left)
        right = self.type_of(total.right)
        if left and library_instance(left, "BaseMessage"):
            return self._applied(total, total.left, left)  # With a list, it makes a template.
        if left and right:
            return self._list_of([item_of(left), item_of(right)])
        return None

    # Calls.

    def _of_call(self, call: CallExpr) -> Type | None:
        if Call(call).is_spread and self._is_overloaded(call.callee):
            return None  # mypy takes the first overload, whatever the hidden arguments choose.
        if self._may_make_a_subclass(call):
            return None
        name = callee_name(call)
        if name.removeprefix("builtins.") in PASSING and call.args:
            held = self.type_of(call.args[0])
            return held and self._applied(call, call.args[0], held)
        if name == "asyncio.runners.run" and call.args:
            pending = self.type_of(call.args[0])
            return pending and argument_of(pending, "typing.Awaitable")
        made = getattr(call.callee, "node", None)
        if library_name(name) or _makes_a_librarys(call):
            return self.checker.known_type(call)
        is_worth_reading = not isinstance(made, nodes.TypeInfo) and self._may_give_one(call)
        if is_worth_reading and (callee := self.helper(call)):
            return self._returned(callee, call) or self._declared_result(call)
        if isinstance(call.callee, MemberExpr):
            return self._of_method(call, call.callee.expr)
        return self._as_declared(call)

    def _may_make_a_subclass(self, call: CallExpr) -> bool:
        """A class method is often declared to give its own class, though it gives `cls`."""
        owner = getattr(receiver(call), "node", None) if method_name(call) else None
        if not isinstance(owner, nodes.TypeInfo):
            return False
        made = get_proper_type(self.checker.known_type(call))
        return isinstance(made, Instance) and made.type in owner.mro[1:]

    def _is_overloaded(self, function: Expression) -> bool:
        held = get_proper_type(self.checker.recorded(function))
        return isinstance(held, Overloaded) and not held.is_type_obj()

    def _of_method(self, call: CallExpr, owner: Expression) -> Type | None:
        held = self.type_of(owner)
        if held is None:
            # mypy goes by the first value of a name.
            has_grown = self.sources.home(owner).may_have_grown(owner)
            return None if has_grown else self._declared_result(call)
        if self.helper(call):  # The user's annotation may be wrong, also in a library's subclass.
            return self._declared_result(call)
        if not any(library_instance(each, "Runnable") for each in options(held)):
            return self._applied(call, owner, held)
        recorded = self.checker.recorded(call)
        # mypy has checked this very call, with the plugin's hooks.
        if recorded and self.checker.recorded(owner) == held:
            return recorded
        return self.checker.trial(call, None, {owner: held}).type

    def _may_give_one(self, call: CallExpr) -> bool:
        """False if a function is declared to give what is never a mistake for a library's value."""
        symbol = self.sources.symbol(call.callee)
        signature = getattr(getattr(symbol, "func", symbol), "type", None)
        if not isinstance(signature, CallableType):
            return True
        result = argument_of(signature.ret_type, "typing.Awaitable") or signature.ret_type
        if library_instance(result, "Runnable") and not is_vague(result):
            return False  # What it returns has been held against that.
        names = [each.type.name for each in options(result) if isinstance(each, Instance)]
        return bool(options(result)) and not any(each in ("bool", "int", "float") for each in names)

    def _declared_result(self, call: CallExpr) -> Type | None:
        """Settings that are made of a config come from a library too."""
        held = get_proper_type(self.checker.known_type(call))
        given = (self.type_of(each) for each in call.args)
        if isinstance(held, Instance) and any(each and is_config(each) for each in given):
            return None if held.type.module_name in ("builtins", "typing") else held
        return self._as_declared(call)

    def _returned(self, callee: Callee, call: CallExpr) -> Type | None:
        function = callee.function
        inside = self.in_helper(callee, call)
        if function.is_generator:
            control = self.sources.home(function).control
            parts = get_subexpressions(function.body)
            yields = [each for each in parts if isinstance(each, nodes.YieldExpr)]
            own = [each.expr for each in yields if control.function_around(each) is function]
            item = inside._agreed(filter(None, own))
            stream = "typing.AsyncIterator" if function.is_coroutine else "typing.Iterator"
            # `yield from` may give items of any other type.
            is_plain = not any(isinstance(each, nodes.YieldFromExpr) for each in parts)
            return self.checker.named(stream, item) if item and is_plain else None
        result = inside._agreed(filter(None, returned_by(function)))
        if result and function.is_coroutine:
            return self.checker.named("typing.Coroutine", ANY, ANY, result)
        return result


def _is_or_lists_librarys(held: ProperType) -> bool:
    item = argument_of(held, "typing.Sequence") or ANY
    is_a_list = isinstance(held, Instance) and any(library_instance(item, each) for each in LISTED)
    return is_a_list or is_librarys(held)


def _common_step(steps: list[Type]) -> Type | None:
    """What some chat models have in common. Some may have tools bound, and so be no models."""
    runnables = [library_instance(each, "Runnable") for each in steps]
    if not all(runnables):
        return None
    outputs = [runnable_arguments(each)[1] for each in runnables if each]
    if not library_instance(in_common(outputs), "BaseMessage"):
        return None
    for step in filter(None, runnables):
        if model := library_base(step.type, "BaseChatModel"):
            return Instance(model, [])
    return steps[0]


def _makes_a_librarys(call: CallExpr) -> bool:
    """Whether it calls one of the libraries' classes, or a class method that they wrote."""
    match call.callee:
        case nodes.RefExpr(node=nodes.TypeInfo() as made):
            return is_library_class(made)
        case MemberExpr(expr=nodes.RefExpr(node=nodes.TypeInfo() as owner), name=method):
            return is_library_method(owner, method)
    return False


DEFINITIONS = (nodes.FuncDef, nodes.TypeInfo, nodes.TypeAlias)
DISPLAYS: dict[type, str] = {
    nodes.StrExpr: "builtins.str",
    nodes.IntExpr: "builtins.int",
    nodes.FloatExpr: "builtins.float",
    nodes.DictExpr: "builtins.dict",
    nodes.DictionaryComprehension: "builtins.dict",
    nodes.ListExpr: "builtins.list",
    nodes.ListComprehension: "builtins.list",
    nodes.SetExpr: "builtins.set",
}


def _is_a_constant_from_elsewhere(home: Bindings, variable: Var) -> bool:
    """Whether it is a text or a number at the top of another module."""
    held = get_proper_type(variable.type)
    is_plain = isinstance(held, Instance) and held.type.fullname in SCALARS
    return is_plain and not variable.info and module_of(variable) not in ("", home.module.fullname)


def _is_declared_any(variable: Var) -> bool:
    declared = get_proper_type(variable.type)
    is_any = isinstance(declared, AnyType) and declared.type_of_any == TypeOfAny.explicit
    return is_any and not variable.is_inferred

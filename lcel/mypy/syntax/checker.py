"""The type of any expression, also where mypy has not been, or has given up.

mypy knows a local name only while it is in that name's function. Elsewhere, the name gets the type
of the expression that it stands for. And mypy calls no hook for `prompt | model` or `chain.invoke`
if one side is `Any`, so such a side gets a *stand-in*: the type of what it stands for, or else that
of a Runnable of which nothing is known.
"""

from collections.abc import Iterable
from functools import lru_cache

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.meet import is_overlapping_types
from mypy.nodes import CallExpr, Expression, MemberExpr, MypyFile, NameExpr, OpExpr, TempNode, Var
from mypy.server.subexpr import get_subexpressions
from mypy.typeops import function_type
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    NoneType,
    PartialType,
    Type,
    TypeOfAny,
    get_proper_type,
)
from mypy.typevars import fill_typevars_with_any

from lcel.mypy import survey
from lcel.mypy.algebra.names import (
    FOLLOWED_METHODS,
    OF_CHAT_MODELS,
    library_base,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.shapes import ANY, is_unknown, members
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.other_modules import OtherModule
from lcel.mypy.syntax.private import Mypy, TrialCheck, Types
from lcel.mypy.syntax.providers import (
    any_chat_model,
    any_retriever,
    imports_a_provider,
    unknown_model,
)
from lcel.mypy.syntax.sources import Sources
from lcel.mypy.syntax.statements import is_pipe, method_name, receiver, unconditional

ANY_MODEL = "BaseLanguageModel"
#: Checked outside their function, these would fail, or give a variable the wrong type.
NEED_THEIR_SCOPE = (
    *(nodes.ListComprehension, nodes.SetComprehension, nodes.DictionaryComprehension),
    *(nodes.GeneratorExpr, nodes.AssignmentExpr, nodes.AwaitExpr),
    *(nodes.SuperExpr, nodes.YieldExpr, nodes.YieldFromExpr),
)


class Checker(Mypy):
    """What the rules ask about the program."""

    @property
    def sources(self) -> Sources:
        return _memory(self._mypy).sources

    @property
    def bindings(self) -> Bindings:
        """The bindings of the module that is being checked."""
        return self.sources.here

    @property
    def built(self) -> dict[nodes.Context, Instance]:
        """The type of each pipeline that the hooks have seen being built."""
        return _memory(self._mypy).built

    def resolve(self, expr: Expression) -> Expression:
        return self.sources.resolve(expr)

    def trial(
        self, expr: Expression, expected: Type | None = None, given: Types | None = None
    ) -> TrialCheck:
        """Check an expression, wherever it is, and report nothing."""
        from_its_scope = {} if self.is_in_scope(expr) else self._from_its_scope(expr)
        return self.checked(expr, expected, from_its_scope | (given or {}))

    def type_of(self, expr: Expression) -> Type:
        """The type of an expression. mypy reports its errors itself."""
        if not self.is_in_scope(expr):
            known = _memory(self._mypy).out_of_scope
            if expr not in known:
                known[expr] = ANY  # In case it is defined by itself.
                with self.sources.within({}):  # It is kept, so it must hold in every frame.
                    known[expr] = self._out_of_scope(expr)
            return known[expr]
        # Checking each level of nested steps again would take exponential time. But the type
        # that mypy has stored may come from another visit to the lambda around the expression.
        if isinstance(expr, CallExpr | OpExpr) and not self.is_in_lambda():
            if not self.recorded(expr):
                self.record(self.trial(expr).parts)
            if recorded := self.recorded(expr):
                return recorded
        return self.trial(expr).type

    def known_type(self, expr: Expression) -> Type:
        """As `type_of`, and with names narrowed as mypy found them, if it has been there."""
        recorded = self.recorded(expr) or ANY
        if isinstance(get_proper_type(recorded), AnyType):
            return self.type_of(expr)
        # mypy keeps a name's first type, even after a value of another type is assigned to it.
        is_reused = isinstance(expr, NameExpr) and len(self.sources.of(expr)) > 1
        value = self.sources.home(expr).value(expr) if is_reused else None
        if value and not is_overlapping_types(self.known_type(value), recorded):
            return self.known_type(value)
        return recorded

    def member(self, owner: Type, name: str) -> TrialCheck:
        return self.trial(MemberExpr(TempNode(owner), name))

    def takes(self, signature: CallableType, call: CallExpr) -> bool:
        """Whether the number and the names of the call's arguments suit the signature."""
        kinds = signature.arg_kinds
        function = self.named("builtins.function")
        loose = CallableType([ANY] * len(kinds), kinds, signature.arg_names, ANY, function)
        # With every type `Any`, mypy can object only to the call's shape.
        blanks: list[Expression] = [TempNode(ANY) for _ in call.args]
        probe = CallExpr(TempNode(loose), blanks, call.arg_kinds, call.arg_names)
        return not self.trial(probe).errors

    def declared_type(self, parameter: Var, home: Bindings) -> Type:
        """The annotation of a parameter."""
        function = home.parameters.get(parameter)
        if function and isinstance(function.type, CallableType):
            for argument, declared in zip(function.arguments, function.type.arg_types):
                if argument.variable is parameter and not argument.kind.is_star():
                    return declared
        return ANY

    def may_guess(self, call: Expression) -> bool:
        """Whether a method's name may be taken for LangChain's, where no class says whose it is.

        Only `lcel check` guesses, and not beside a class that has such a method of its own.
        """
        return self.is_surveying() and not self.sources.home(call).defines(method_name(call))

    def is_of_no_class(self, value: Expression) -> bool:
        held = members(self.known_type(value))
        return all(is_unknown(each) or isinstance(each, NoneType) for each in held)

    # Stand-ins.

    def stand_ins(self, expr: Expression, given: Types) -> Types:
        """Types for the steps and receivers in an expression that mypy would take for `Any`."""
        found: Types = {}
        sure = {*unconditional(expr)}
        parts = get_subexpressions(expr)
        inner = {each.left for each in parts if isinstance(each, OpExpr) and is_pipe(each)}
        # Innermost first, since a receiver's stand-in decides the type of the call on it.
        for part in reversed(parts):
            if method_name(part) in FOLLOWED_METHODS:
                target = receiver(part)
                # Under a condition, mypy may narrow a receiver, so it is not checked out of turn.
                if target in sure or isinstance(target, NameExpr):
                    found |= self._behind([target], given | found)
                    found |= self._taken_for_a_model(part, given | found)
            elif is_pipe(part) and part in sure and part not in inner:
                found |= self._in_pipe(_operands(part), given | found)
        return found

    def _behind(self, exprs: Iterable[Expression], given: Types) -> Types:
        """The steps or builders that these stand for, where mypy has no better type."""
        found: Types = {}
        for expr in exprs:
            origin = self.resolve(expr)
            guess = self._taken_for_a_retriever(origin)
            if (guess or origin is not expr) and _is_lost(self.checked(expr, None, given).type):
                held = guess or self.type_of(origin)
                if library_instance(held, "Runnable") or library_instance(held, "StateGraph"):
                    found[expr] = held
        return found

    def _taken_for_a_retriever(self, value: Expression) -> Type | None:
        """Most vector stores come from packages of their own, and are passed around untyped."""
        if method_name(value) != "as_retriever" or not self.may_guess(value):
            return None
        return any_retriever(self) if imports_a_provider(self.sources.home(value).module) else None

    def _taken_for_a_model(self, call: Expression, given: Types) -> Types:
        """What is asked to `bind_tools` is a chat model, or does as one does."""
        if method_name(call) not in OF_CHAT_MODELS or not self.may_guess(call):
            return {}
        model = any_chat_model(self)
        held = self.checked(receiver(call), None, given).type
        return {receiver(call): model} if model and _may_be_any_model(held) else {}

    def _in_pipe(self, operands: list[Expression], given: Types) -> Types:
        operands = [
            each for each in operands if not isinstance(each, nodes.LambdaExpr | nodes.DictExpr)
        ]
        held = {each: self.checked(each, None, given).type for each in operands}
        unknown = [each for each in operands if isinstance(get_proper_type(held[each]), AnyType)]
        vague = [each for each in operands if _may_be_any_model(held[each])]
        models = {each: self._model_behind(each) for each in vague}
        found = {each: model for each, model in models.items() if model}
        found |= self._behind(unknown, given)
        # `a | b` may be a union or a merge of dicts, unless some operand is known to be a step.
        for each in (held | found).values():
            step = library_instance(each, "Runnable")
            if base := step and library_base(step.type, "Runnable"):
                return dict.fromkeys(unknown, Instance(base, [ANY, ANY])) | found
        return {}

    def _model_behind(self, step: Expression) -> Type | None:
        """The base of the chat models that a factory chooses from, though mypy may know none."""
        base: Type | None = None
        for value, _ in self.sources.follow(step):
            held = unknown_model(self, value) or (ANY if value is step else self.type_of(value))
            model = library_instance(held, "BaseChatModel")
            if model and (info := library_base(model.type, "BaseChatModel")):
                base = Instance(info, [])
            elif not isinstance(get_proper_type(held), NoneType):
                return None
        return base

    # Out of scope.

    def _out_of_scope(self, expr: Expression) -> Type:
        held = self.trial(expr).type
        is_vague = self.is_surveying() and _may_be_any_model(held)
        return (self._model_behind(expr) if is_vague else None) or held

    def _from_its_scope(self, expr: Expression) -> Types:
        """Types for the parts of an expression that mypy could check only where it stands."""
        parts = get_subexpressions(expr)
        lambdas = (each for each in parts if isinstance(each, nodes.LambdaExpr))
        own = {argument.variable for each in lambdas for argument in each.arguments}
        given: Types = {each: ANY for each in parts if isinstance(each, NEED_THEIR_SCOPE)}
        for name in parts:
            if isinstance(name, NameExpr) and name.node not in own and _is_unsettled(name):
                given[name] = self._local_type(name)
        return given | self.stand_ins(expr, given)

    def _local_type(self, name: NameExpr) -> Type:
        home = self.sources.home(name)
        var = name.node
        if isinstance(var, nodes.FuncDef):
            return function_type(var, self.named("builtins.function"))
        if not isinstance(var, Var):
            return ANY
        if owner := home.owner(name):
            return fill_typevars_with_any(owner) if var.name == "self" else ANY
        value = self.resolve(name)
        held = ANY if value is name else self.type_of(value)
        if not isinstance(get_proper_type(held), AnyType):
            return held
        # A condition may have narrowed a union, and an assignment may have changed anything.
        declared = self.declared_type(var, home)
        return ANY if home.of(name) or len(members(declared)) > 1 else declared


class _Memory:
    """What has been worked out while mypy checks one module."""

    def __init__(self, mypy: TypeChecker) -> None:
        def load(module: MypyFile) -> Bindings | None:
            if module.is_stub or not module.path:
                return None
            source = Checker(mypy).source(module)
            return OtherModule(module, mypy.modules, mypy.options).bindings(source)

        here = Bindings(mypy.tree)
        heeds_callers = survey.is_on(mypy.options)
        self.sources = Sources(here, mypy.modules, load, heeds_callers=heeds_callers)
        self.built: dict[nodes.Context, Instance] = {}
        self.out_of_scope: Types = {}


_memory = lru_cache(maxsize=16)(_Memory)


def _operands(pipe: Expression) -> list[Expression]:
    found = []
    while isinstance(pipe, OpExpr) and is_pipe(pipe):
        found.append(pipe.right)
        pipe = pipe.left
    return [pipe, *reversed(found)]


def _is_unsettled(name: NameExpr) -> bool:
    is_untyped = isinstance(name.node, Var) and isinstance(name.node.type, PartialType | None)
    return is_untyped or name.kind == nodes.LDEF


def _may_be_any_model(held: Type) -> bool:
    """Whether a type leaves it open what a model gives: a message, or a text."""
    for each in members(held):
        is_the_base = isinstance(each, Instance) and library_name(each.type.fullname) == ANY_MODEL
        if not is_the_base and not isinstance(each, AnyType | NoneType):
            return False
    return True


def _is_lost(held: Type) -> bool:
    """Whether mypy has lost a value: to `Any`, unless that was asked for, or to an earlier one."""
    return all(
        (isinstance(each, AnyType) and each.type_of_any != TypeOfAny.explicit)
        or isinstance(each, NoneType)
        or (isinstance(each, Instance) and library_instance(each, "StateGraph"))
        for each in members(held)
    )

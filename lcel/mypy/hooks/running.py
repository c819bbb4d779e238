"""The hook for `invoke` and its kin: the argument is checked, and the result follows from it."""

from typing import NamedTuple

from mypy.nodes import CallExpr, DictExpr, Expression, MemberExpr, NameExpr
from mypy.plugin import MethodSigContext
from mypy.subtypes import is_subtype
from mypy.typeops import make_simplified_union
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    NoneType,
    TupleType,
    Type,
    TypedDictType,
    get_proper_type,
)

from lcel.mypy.algebra.names import is_library_method, is_ours, library_base
from lcel.mypy.algebra.needs import is_twin
from lcel.mypy.algebra.shapes import ANY, Row, Shape, as_row, either, members, part
from lcel.mypy.hooks.building import report
from lcel.mypy.pipelines import calling
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines.combinators import any_step
from lcel.mypy.pipelines.rows import is_row, opened
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.values.kinds import can_be, options


class Mode(NamedTuple):
    """Whether a method takes `many` inputs, and how many generic types are around its output."""

    many: bool
    depth: int | None


MODES = {
    "invoke": Mode(False, 0),
    "ainvoke": Mode(False, 1),
    "stream": Mode(False, 1),
    "astream": Mode(False, 1),
    "astream_events": Mode(False, None),
    "astream_log": Mode(False, None),
    "transform": Mode(True, 1),
    "atransform": Mode(True, 1),
    "batch": Mode(True, 1),
    "abatch": Mode(True, 2),
    "batch_as_completed": Mode(True, 2),
    "abatch_as_completed": Mode(True, 2),
}

_ITERATORS = {
    "typing.Generator": "typing.Iterator",
    "typing.AsyncGenerator": "typing.AsyncIterator",
}


def run(ctx: MethodSigContext) -> CallableType:
    """The signature for one call of a pipeline."""
    checker = Checker(ctx.api)
    signature = ctx.default_signature
    expr = ctx.context
    if not checker.is_checking() or not isinstance(expr, CallExpr):
        return signature
    match expr.callee, ctx.type, ctx.args:
        case MemberExpr() as method, Instance() as runnable, [[argument], *_]:
            call = Call(expr, method.name, method.expr)
            if argument in call.positional or argument in call.keywords.values():
                return _Run(checker, call, method.expr, runnable, signature).signature(argument)
    return signature


class _Run:
    def __init__(
        self,
        checker: Checker,
        call: Call,
        pipeline: Expression,
        held: Instance,
        declared: CallableType,
    ) -> None:
        self.checker = checker
        self.call = call
        self.pipeline = pipeline
        self.held = held
        self.declared = declared
        self.mode = MODES[call.name]
        self.walk = Walk(checker, any_step, sample=True)
        self.summary = self.walk.stored(pipeline)

    def signature(self, argument: Expression) -> CallableType:
        output = self.walk.runnable(self.pipeline, self.held, self._flow(argument))
        first, *others = self.declared.arg_types
        # Where annotations say all that is known, mypy has the last word on a doubtful argument.
        is_inferred = any(map(is_row, members(summaries.runnable_arguments(self.held)[0])))
        if self.summary or is_inferred or not self.walk.problems:
            # The walk has judged the input. Of a batch, mypy still checks that it is a list.
            first = replaced_inside(first, 1, ANY) if self.mode.many else ANY
        elif not self._is_told_by_us(argument):
            self.walk.problems.clear()
        config = self.call.argument("config", 1)
        calling.meets(self.walk, self.call, self.walk.demands)
        is_misspelt = calling.misspells(self.walk, config)
        if others and (is_misspelt or self._is_a_named_config(config, others[0])):
            others[0] = ANY
        report(self.walk, self.call.expr)
        return self.declared.copy_modified(
            arg_types=[first, *others],
            ret_type=self._replaceable(self._returns(output)),
            name=f"{self.call.name} of {self.held.type.name}",
        )

    def _is_told_by_us(self, argument: Expression) -> bool:
        """Whether mypy agrees that the argument will not do, which `lcel check` does not show."""
        if not (self.checker.is_surveying() and self._is_a_pipeline()):
            return False
        declared = self.declared.arg_types[0]
        trial = self.checker.trial(argument, declared)
        is_missing = any(isinstance(each, NoneType) for each in members(trial.type))
        # A union may be declared too widely, as the result of `add_messages` is.
        may_fit = any(is_subtype(each, declared) for each in options(trial.type))
        # An error inside a call is about that call's own arguments.
        has_wrong_items = bool(trial.errors) and not isinstance(argument, CallExpr)
        if self._only_belies_an_annotation(trial.type, declared):
            return False
        return not is_missing and (has_wrong_items or not may_fit)

    def _only_belies_an_annotation(self, given: Type, declared: Type) -> bool:
        """Nothing holds the user's own class to what a dict's values are declared to be."""
        made = self.checker.sources.class_of(self.pipeline)
        is_users = made is not None and not is_library_method(made, "invoke")
        lacks_a_key = any(each.rule == "missing-key" for each in self.walk.problems)
        return is_users and not lacks_a_key and can_be(given, declared)

    def _is_a_pipeline(self) -> bool:
        """False for one of LangChain's models, retrievers or graphs, called on its own."""
        info = self.held.type
        return bool(self.summary) or is_ours(info) or info.name.startswith(("Runnable", "Router"))

    def _result(self) -> Type:
        """What the method is declared to give, less the `Any` that lets it be overridden."""
        match members(self.declared.ret_type):
            case [Instance() as stream, AnyType()] if "Generator" in stream.type.name:
                return stream
        return self.declared.ret_type

    def _replaceable(self, result: Type) -> Type:
        """A variable that holds a stream may get any iterator later."""
        stream = get_proper_type(result)
        if isinstance(stream, Instance) and self.call.expr in self.checker.bindings.replaced:
            kind = _ITERATORS.get(stream.type.fullname)
            return self.checker.named(kind, stream.args[0]) if kind else result
        return result

    def _is_a_named_config(self, config: Expression | None, declared: Type) -> bool:
        """mypy takes `config = {"configurable": ...}` for a plain dict, and so for no config."""
        if config is None:
            return False
        written = [each.value for each in self.checker.bindings.of(config)]
        tried = (self.checker.trial(each, declared) for each in written)
        is_spelt_out = bool(written) and all(isinstance(each, DictExpr) for each in written)
        return is_spelt_out and all(not a.errors and is_subtype(a.type, declared) for a in tried)

    def _flow(self, argument: Expression) -> Inflow:
        value = self._input(argument)
        present = [each for each in members(value) if not isinstance(each, NoneType)]
        if present and self.checker.is_surveying():
            value = either(present)  # That it may be None is not for `lcel check` to say.
        keywords = {
            name: literals.value(self.checker, given)
            for name, given in self.call.keywords.items()
            if name not in self.declared.arg_names
        }
        shape = part(value, None) if self.mode.many else value
        return Inflow(shape, "the call", keywords, head=self.call.is_spread)

    def _input(self, argument: Expression) -> Shape:
        """The shape of the argument, or its declared type if it is one only in the light of that.

        `Box(1)` is a `Box[int]` on its own, and a `Box[float]` where one is expected.
        """
        value = literals.value(self.checker, argument)
        declared = self.declared.arg_types[0]
        shown = summaries.runnable_arguments(self.held)[0]
        is_all_declared = self.summary and self.summary.needs == (shown,)
        if is_all_declared and self.walk.needs.require(value, declared):
            trial = self.checker.trial(argument, declared)
            return declared if not trial.errors and is_subtype(trial.type, declared) else value
        return value

    def _returns(self, output: Shape) -> Type:
        declared = self._result()
        depth = self.mode.depth
        if depth is None:
            return declared
        error = self.checker.named("builtins.Exception")
        flag = self.call.argument("return_exceptions")
        asked = isinstance(flag, NameExpr) and flag.name == "True"
        # A class's own signature may say more than its type arguments: a model streams chunks.
        is_followed = self.summary and not library_base(self.held.type, "ChatModel")
        known = self._as_used(output, depth) if is_followed or isinstance(output, Row) else None
        result = known or self._as_twin(inside(declared, depth), depth)
        if asked or error in members(inside(declared, depth)):
            result = make_simplified_union([result, error])
        return replaced_inside(declared, depth, result)

    def _as_twin(self, output: Type, depth: int) -> Type:
        """LangChain's message where ours is declared, since it passes for ours at run time."""
        wanted = members(inside(self.checker.expected(self.call.expr) or ANY, depth))
        for each in wanted:
            is_lcels = isinstance(each, Instance) and is_ours(each.type)
            if is_lcels and isinstance(each, Type) and is_twin(get_proper_type(output), each):
                return each
        return output

    def _as_used(self, output: Shape, depth: int) -> Type:
        """The type of the output, as the code around the call goes on to use it."""
        call = self.call.expr
        bindings = self.checker.bindings
        for expected in members(inside(self.checker.expected(call) or ANY, depth)):
            # A list of rows is no list of dicts to mypy, though each row is a dict.
            is_dict = isinstance(expected, TypedDictType) or (depth and _is_plain_dict(expected))
            rows = is_dict and as_row(output)
            if rows and not is_row(expected) and not self.walk.needs.require(output, expected):
                return self.walk.as_type(expected)
        # mypy would refuse these uses of a TypedDict, though they are fine for the real dict.
        as_dicts = (bindings.replaced, bindings.changed, bindings.indexed)
        is_plain = any(call in uses for uses in as_dicts)
        return self.walk.as_type(opened(output) if is_plain else output)


def _is_plain_dict(shape: Shape) -> bool:
    return isinstance(shape, Instance) and shape.type.fullname == "builtins.dict"


def inside(wrapper: Type, depth: int) -> Type:
    """The type that `wrapper` holds `depth` levels down."""
    if depth == 0:
        return wrapper
    held = _held(wrapper)
    if held is None:
        return ANY
    index, types = held
    return inside(types[index], depth - 1)


def replaced_inside(wrapper: Type, depth: int, inner: Type) -> Type:
    """`wrapper`, with `inner` for the type that it holds `depth` levels down."""
    if depth == 0:
        return inner
    wrapper = get_proper_type(wrapper)
    if not isinstance(wrapper, Instance | TupleType) or not (held := _held(wrapper)):
        return wrapper
    index, types = held
    types[index] = replaced_inside(types[index], depth - 1, inner)
    if isinstance(wrapper, TupleType):
        return wrapper.copy_modified(items=types)
    return wrapper.copy_modified(args=types)


def _held(wrapper: Type) -> tuple[int, list[Type]] | None:
    """Which of its types is the output of a coroutine, iterator, list or pair, and all of them."""
    wrapper = get_proper_type(wrapper)
    if isinstance(wrapper, TupleType) and wrapper.items:
        return -1, list(wrapper.items)
    if isinstance(wrapper, Instance) and wrapper.args:
        return -1 if wrapper.type.fullname == "typing.Coroutine" else 0, list(wrapper.args)
    return None

"""Hooks for prompts, chat models and tools, whose types follow from the values they are given."""

from mypy import nodes
from mypy.nodes import CallExpr
from mypy.plugin import FunctionContext, MethodContext
from mypy.types import (
    CallableType,
    FormalArgument,
    FunctionLike,
    Instance,
    Type,
    TypedDictType,
    TypeType,
    get_proper_type,
)

from lcel.mypy.algebra.names import CONFIGS, TOOL_MESSAGES, library_instance
from lcel.mypy.algebra.shapes import ANY, Answer, Either, Row, Shape, members
from lcel.mypy.hooks.building import report
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines import templates
from lcel.mypy.pipelines.combinators import any_step
from lcel.mypy.pipelines.functions import INJECTED, awaited, demands
from lcel.mypy.pipelines.rows import plain_dict
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, library_call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values.kinds import is_a_model


def prompt(ctx: FunctionContext | MethodContext) -> Type:
    """A new prompt, which needs its template's variables."""
    checker = Checker(ctx.api)
    result = get_proper_type(ctx.default_return_type)
    call = library_call(checker, ctx.context) if isinstance(ctx.context, CallExpr) else None
    if call is None or not isinstance(result, Instance) or not summaries.is_template(result):
        return result
    walk = Walk(checker, any_step)
    if call.name == ".partial" and call.receiver:
        known = walk.stored(call.receiver)
        row = templates.fill(templates.variables_of(known), _given(checker, call))
        walk.lost = known.lost if known else ""
    elif (call.owner or call.name) in templates.CLASSES:
        row = templates.built(checker, call)
    else:
        return result
    if row.rest:
        walk.lose(call.expr, "write its template as literal text, or declare the pipeline's input")
    output = summaries.declared(checker, result).output
    summary = Summary((templates.need(row),), output, lost=walk.lost)
    return summaries.store(checker, ctx.context, result, summary)


def formatted(ctx: MethodContext) -> Type:
    """`prompt.format(...)`, whose keywords must fill the template."""
    checker = Checker(ctx.api)
    if isinstance(expr := ctx.context, CallExpr) and method_name(expr) and checker.is_checking():
        walk = Walk(checker, any_step)
        call = Call(expr, "format")
        template = receiver(expr)
        if library_instance(ctx.type, "Runnable"):
            variables = templates.variables_of(walk.stored(template))
        else:
            variables = templates.PromptReader(checker).message(template)
        walk.require(template, Inflow(_given(checker, call), "the call"), variables)
        report(walk, call.expr)
    return ctx.default_return_type


def structured(ctx: MethodContext) -> Type:
    """`model.with_structured_output(X)`, which gives an `X`."""
    checker = Checker(ctx.api)
    result = library_instance(ctx.default_return_type, "Runnable")
    if result is None or not isinstance(ctx.context, CallExpr):
        return ctx.default_return_type
    call = Call(ctx.context, "with_structured_output")
    schema = call.argument("schema", 0)
    raw = call.argument("include_raw")
    held = get_proper_type(checker.type_of(schema)) if schema else ANY
    output: Type = ANY
    if literals.is_set(raw):
        is_sure = getattr(raw, "name", None) == "True"
        output = plain_dict(checker) if is_sure else ANY
    elif (
        isinstance(schema, nodes.RefExpr)
        and isinstance(schema.node, nodes.TypeInfo)
        and schema.node.typeddict_type
    ):
        output = schema.node.typeddict_type
    elif isinstance(held, FunctionLike) and held.is_type_obj() and not held.items[0].variables:
        # Any other class only describes a schema, and the reply is a dict.
        output = held.items[0].ret_type if is_a_model(held.items[0].ret_type) else ANY
    elif isinstance(held, TypeType):
        # A `type[BaseModel]` stands for a subclass, whose fields the command must not miss.
        is_a_bound = checker.is_surveying() and isinstance(held.item, Instance)
        output = ANY if is_a_bound else held.item
    return summaries.with_arguments(result, summaries.runnable_arguments(result)[0], output)


def tool(ctx: FunctionContext) -> Type:
    """`@tool`, which needs its function's arguments, a tool call or a bare text.

    The arguments may have any types, since pydantic converts them.
    """
    checker = Checker(ctx.api)
    result = library_instance(ctx.default_return_type, "Runnable")
    match [get_proper_type(each) for group in ctx.arg_types for each in group]:
        case [CallableType() as function] if result and not function.is_type_obj():
            asked = [each.name for each in function.formal_arguments() if _is_asked_for(each)]
            arguments = Row(dict.fromkeys((each for each in asked if each and each != "self"), ANY))
            need = Either((arguments, Row({"args": ANY}), checker.named("builtins.str")))
            message = checker.defined(*TOOL_MESSAGES)
            output = Answer(awaited(function.ret_type), Instance(message, []) if message else ANY)
            summary = Summary((need,), output, demands=demands(function))
            return summaries.store(checker, ctx.context, result, summary)
    return ctx.default_return_type


def _is_asked_for(parameter: FormalArgument) -> bool:
    """Whether a tool's caller must give this argument."""
    kinds = [each.fallback for each in members(parameter.typ) if isinstance(each, TypedDictType)]
    is_config = any(each.type.fullname in CONFIGS for each in kinds)
    return parameter.required and not is_config and parameter.name not in (*INJECTED, "callbacks")


def _given(checker: Checker, call: Call) -> Shape:
    """The keywords of a call, with those of each `**values`."""
    given = zip(call.expr.arg_names, call.expr.arg_kinds, call.expr.args)
    parts: list[tuple[str | None, Shape]] = []
    for name, kind, value in given:
        if kind.is_star():
            parts.append((None, literals.value(checker, value)))
        elif name:
            parts.append((name, ANY))
    return literals.merge(parts)

"""What the libraries' functions demand beyond the kinds that their annotations give."""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.typeops import make_simplified_union
from mypy.types import CallableType, ProperType

from lcel.mypy.algebra.names import (
    is_ours,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY, is_unknown, literal_text
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import briefly, code, describe
from lcel.mypy.syntax.calls import Call, agent_call
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.statements import method_name
from lcel.mypy.values.kinds import can_be, is_text, item_of, options
from lcel.mypy.values.signatures import formal
from lcel.mypy.values.trace import Trace


def broken_contracts(
    trace: Trace, call: CallExpr, fitting: list[CallableType]
) -> Iterator[Problem]:
    """`fitting` has the function's signatures that the call's shape suits."""
    for argument in call.args:
        wanted = [each for way in fitting for each in options(formal(call, way, argument))]
        yield from _wrong_choices(call, argument, wanted)
        yield from _wrong_items(trace, call, argument, wanted)
    yield from _schema_without_fields(trace, call)
    yield from _wrapped_model(trace, call)


def wrong_fields(call: CallExpr) -> Problem | None:
    """A model's constructor is declared to take anything, and leaves it to pydantic to refuse."""
    made = getattr(call.callee, "node", None)
    written = Call(call)
    if not isinstance(made, nodes.TypeInfo) or written.is_spread or is_ours(made):
        return None
    if written.positional and _takes_only_keywords(made):
        return Problem(call, f'"{made.name}" takes its arguments only by keyword')
    name = library_name(made.fullname) or ""
    given = {*written.keywords}
    if written.positional or "content_blocks" in given:
        given.add("content")
    for field in REQUIRED_FIELDS.get(name, ()):
        if field not in given:
            return Problem(call, f'"{name}" needs the keyword "{field}"')
    return None


def _takes_only_keywords(made: nodes.TypeInfo) -> bool:
    for base in made.mro:
        constructor = base.names.get("__init__")
        if constructor and not constructor.plugin_generated:
            return library_name(base.fullname) == "Serializable" and not made.fallback_to_any
    return False


REQUIRED_FIELDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("AIMessage", "HumanMessage", "SystemMessage"), ("content",)),
    "ToolMessage": ("content", "tool_call_id"),
}


def _wrong_choices(
    call: CallExpr, argument: Expression, wanted: list[ProperType]
) -> Iterator[Problem]:
    """A text that nearly is one of the few that a parameter takes."""
    if isinstance(argument, nodes.StrExpr):
        yield from _wrong_choice(call, argument, wanted)
    elif isinstance(argument, nodes.ListExpr):
        for item in argument.items:
            if isinstance(item, nodes.StrExpr):
                yield from _wrong_choice(call, item, _items_of(wanted))


def _items_of(wanted: list[ProperType]) -> list[ProperType]:
    return [each for listed in filter(None, map(item_of, wanted)) for each in options(listed)]


def _wrong_choice(
    call: CallExpr, text: nodes.StrExpr, wanted: list[ProperType]
) -> Iterator[Problem]:
    if any(is_text(each) or is_unknown(each) for each in wanted):
        return
    choices = [*filter(None, map(literal_text, wanted))]
    if text.value not in choices and (near := suggestion(text.value, choices)):
        yield Problem(text, f'"{code(call.callee)}" does not take "{text.value}"{near}')


def _wrong_items(
    trace: Trace, call: CallExpr, argument: Expression, wanted: list[ProperType]
) -> Iterator[Problem]:
    """An item that is put into a list of tools, middleware or documents, and is of another kind."""
    items = _items_of(wanted)
    kinds = [name for name in LISTED if any(library_instance(each, name) for each in items)]
    if not kinds or any(map(is_unknown, wanted)):
        return
    written = [each.expr for each in elements(trace.sources, argument).found]
    given = [(each, trace.evident(each)) for each in written]
    given = given or [(argument, item_of(trace.type_of(argument) or ANY))]
    for value, held in given:
        if held and not can_be(held, make_simplified_union(items)):
            kind = briefly(describe(trace.checker, held))
            problem = f'needs a list of {LISTED[kinds[0]]}, but an item is "{kind}"'
            yield Problem(value, f'"{code(call.callee)}" {problem}')


LISTED = {"AgentMiddleware": "middleware objects", "BaseTool": "tools", "Document": "documents"}


def _wrapped_model(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """An agent binds its tools to its model, and reads the messages that come back."""
    agent = agent_call(call)
    model = agent.argument("model", 0) if agent else None
    if agent is None or model is None:
        return
    wrapper = method_name(trace.checker.resolve(model))
    if wrapper == "with_structured_output":
        yield Problem(model, "an agent needs a chat model; give the schema as response_format")
    elif wrapper == "with_retry" and agent.argument("tools", 1):
        yield Problem(model, 'after "with_retry" a model takes no tools; use ModelRetryMiddleware')


def _schema_without_fields(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """A schema is declared as any class, but a model fills in fields, and `list[str]` has none."""
    if method_name(call) != "with_structured_output":
        return
    schema = Call(call).argument("schema", 0)
    named = schema.base if isinstance(schema, nodes.IndexExpr) else schema
    if schema and getattr(named, "fullname", "") in WITHOUT_FIELDS:
        yield Problem(schema, f'"{code(schema)}" is no schema; make it a field of a class')


WITHOUT_FIELDS = {f"builtins.{name}" for name in ("list", "str", "int", "float", "bool")}
WITHOUT_FIELDS |= {"typing.List", "typing.Literal"}

"""What a graph's steps get from the run through `interrupt` and `get_runtime`, at any depth."""

import re
from collections.abc import Iterator
from functools import cached_property

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr, TypeInfo
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, Type, get_proper_type

from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY, Row, as_row, members
from lcel.mypy.facts.records import ContextRead, Graph, Question, Step, Value
from lcel.mypy.facts.schemas import fields_of, instance_of
from lcel.mypy.facts.values import Known
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import method_name

APPROVING = "HumanInTheLoopMiddleware"
DECISIONS = "langchain.agents.middleware.human_in_the_loop.HITLResponse"
ASKING_NOTHING = ('"tools_condition"', "the model")


class Inside:
    """The code that a graph's steps mention: their functions, and those functions' helpers."""

    def __init__(self, checker: Checker, graph: Graph) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._graph = graph
        self._has_hidden_code = graph.obstacle is not None

    def questions(self) -> list[Question] | None:
        """All that the graph may ask, or None if some of its code cannot be seen."""
        # A call that cannot be followed most likely stays in its module.
        homes = dict.fromkeys(map(self._sources.home, self._code))
        calls = [call for home in homes for call in home.calls if call_of(call, "interrupt")]
        found = [self._question(each) for each in calls] + self._approvals()
        for subgraph in filter(None, (step.subgraph for step in self._graph.steps)):
            if (deeper := Inside(self._checker, subgraph).questions()) is None:
                return None
            found += deeper
        return None if self._has_hidden_code else found

    def lacking_in_context(self) -> Iterator[ContextRead]:
        """Each `get_runtime().context.name` whose attribute the graph's context lacks."""
        context = self._graph.context
        if not isinstance(context, Known) or as_row(context.shape):
            return
        for expr, step in self._code.items():
            if not isinstance(expr, MemberExpr) or not self._is_the_context(expr.expr):
                continue
            if self._checker.member(context.type, expr.name).errors:
                yield ContextRead(step, expr.name, expr)

    def _approvals(self) -> list[Question]:
        """What an agent's `HumanInTheLoopMiddleware` asks."""
        middleware = self._graph.agent.middleware if self._graph.agent else ()
        written = (each.where for each in middleware if isinstance(each.where, Expression))
        if not any(call_of(self._sources.resolve(each), APPROVING) for each in written):
            return []
        info = self._checker.defined(DECISIONS)
        answer = Known.of(self._checker, instance_of(info) if info else ANY)
        return [Question(answer, lambda given: given.kind == "" or _may_become(given, answer))]

    def _is_the_context(self, expr: Expression) -> bool:
        match self._sources.resolve(expr):
            case MemberExpr(name="context", expr=runtime):
                call = call_of(self._sources.resolve(runtime), "get_runtime")
                return call is not None and not call.expr.args
        return False

    @cached_property
    def _code(self) -> dict[Expression, Step]:
        """Each expression, with the first step that leads to it."""
        found: dict[Expression, Step] = {}
        for step in self._graph.steps:
            if step.subgraph or not isinstance(step.where, Expression):
                continue
            is_seen = step.effects or step.tools is not None or step.label in ASKING_NOTHING
            self._has_hidden_code |= not is_seen
            pending = get_subexpressions(step.where)
            while pending:
                if (expr := pending.pop()) not in found:
                    found[expr] = step
                    pending += self._behind(expr)
        return found

    def _behind(self, expr: Expression) -> list[Expression]:
        """The body of the function that a name stands for, or else the values of that name."""
        if not isinstance(expr, nodes.RefExpr):
            return []
        if function := self._sources.definition(self._sources.symbol(expr)):
            return get_subexpressions(function.body)
        values = [each.expr for each in self._sources.alternatives(expr)]
        if any(method_name(each) == "compile" for each in values):
            self._has_hidden_code = True  # Another graph, which may have a context of its own.
            return []
        return [part for value in values for part in get_subexpressions(value)]

    def _question(self, call: CallExpr) -> Question:
        asked = call_of(call, "interrupt")
        if asked and asked.argument("response_schema", 1):
            answer = Known.of(self._checker, self._checker.type_of(call))
            return Question(answer, lambda given: _may_become(given, answer))
        answer = Known.of(self._checker, self._declared(call))
        return Question(answer, lambda given: given.fits(answer))

    def _declared(self, call: CallExpr) -> Type:
        """The type that the code around a call gives to its result."""
        match self._sources.home(call).control.parent(call):
            case nodes.AssignmentStmt(type=Type() as declared, unanalyzed_type=Type()):
                return declared
            case nodes.CastExpr(type=declared) | CallExpr(analyzed=nodes.CastExpr(type=declared)):
                return declared
        return ANY


def _may_become(given: Value, wanted: Known) -> bool:
    """Whether pydantic may make a `wanted` of it, as it makes a model of a dict."""
    for option in members(wanted.shape):
        held = get_proper_type(option) if isinstance(option, Type) else None
        if not isinstance(held, Instance) or held.type.fullname in _TAKEN_AS_THEY_ARE:
            continue
        is_a_record = "dataclass" in held.type.metadata or held.type.get("model_validate")
        if not is_a_record or held.type.get("root"):
            return True
        if given.kind == "dict" and not _lacks_a_field(given, held.type):
            return True
    # Inside a dict or a list, any part may be converted.
    return given.fits(wanted) or (given.kind == "dict" and _has_its_keys(given, wanted))


_TAKEN_AS_THEY_ARE = ("builtins.bool", "builtins.int", "builtins.float", "builtins.str")


def _lacks_a_field(given: Value, record: TypeInfo) -> bool:
    """Whether a dict lacks a field that has no default, and has no key that may be an alias."""
    assert isinstance(given, Known)
    have = as_row(given.shape)
    fields = fields_of(record)
    # The last two bases are `BaseModel` and `object`. A config may give fields aliases.
    is_configured = any("model_config" in each.names for each in record.mro[:-2])
    if have is None or have.rest is not None or is_configured:
        return False
    if not all(key in fields or suggestion(key, fields, likeness=0.9) for key in have.fields):
        return False
    lacking = (record[key].node for key in fields.keys() - have.fields.keys())
    return any(isinstance(each, nodes.Var) and not each.has_explicit_value for each in lacking)


def _has_its_keys(given: Value, wanted: Known) -> bool:
    """Whether a dict has each key of a `TypedDict`, with a value that may become the key's."""
    assert isinstance(given, Known)
    have = as_row(given.shape)
    needs = [*filter(None, map(as_row, members(wanted.shape)))]
    if have is None:
        return bool(needs)

    def is_met(need: Row, key: str) -> bool:
        if key not in have.fields:
            return key in need.optional
        return _may_become(given.like(have.fields[key]), wanted.like(need.fields[key]))

    def fits(need: Row) -> bool:
        return all(is_met(need, key) for key in need.fields)

    return any(map(fits, needs))


def may_be_addressed(resume: Value) -> bool:
    """Whether a `resume` may be `{id: answer}`, and so no answer itself."""
    assert isinstance(resume, Known)
    for row in filter(None, map(as_row, members(resume.shape))):
        # A question's id is 32 hexadecimal digits.
        if row.rest is not None or any(re.fullmatch("[0-9a-f]{32}", key) for key in row.fields):
            return True
    return False

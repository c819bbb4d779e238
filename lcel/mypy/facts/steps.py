"""What a graph is given as a node or a router: a function, a `ToolNode`, or something unseen."""

from collections.abc import Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Expression, FuncItem
from mypy.types import (
    CallableType,
    Instance,
    NoneType,
    Type,
    get_proper_type,
)

from lcel.mypy.algebra.names import END, library_instance, library_name
from lcel.mypy.algebra.shapes import ANY, Row, Shape, as_row, literal_text, members
from lcel.mypy.facts.configs import unknown_annotation
from lcel.mypy.facts.effects import ValueOf, effects_of, needs_context
from lcel.mypy.facts.records import A_TOOL, Exit, Problem, Read, Schema, Step, Target, Update, Write
from lcel.mypy.facts.schemas import UNSEEN, Schemas, is_unseen
from lcel.mypy.facts.tools import Tools
from lcel.mypy.facts.values import Known
from lcel.mypy.pipelines import functions
from lcel.mypy.pipelines.combinators import any_step
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.sources import Callee
from lcel.mypy.syntax.statements import method_name, receiver

#: The parameters that a graph fills by their names.
SUPPLIED = ("config", "runtime", "store", "writer", "previous", "error")
TAKING_ANY_STATE = ("CompiledStateGraph", "Pregel", "ToolNode", "RunnableCallable")


class Reading(NamedTuple):
    """A step, before it is known what it is shown. `names` is the class in its annotation."""

    step: Step
    names: Schema | None
    function: FuncItem | None = None


class Steps:
    def __init__(self, checker: Checker, schemas: Schemas, value_of: ValueOf) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._schemas = schemas
        self._value_of = value_of
        self.tools: Tools = Tools(checker, value_of)

    def read(self, action: Expression) -> list[Reading]:
        """Each step that an expression may be."""
        found = []
        for value, frame in self._sources.follow(action):
            with self._sources.within(frame):
                found.append(self._one(action, value))
        return found

    def of_function(self, name: str, where: nodes.Context, callee: Callee) -> Reading:
        function = callee.function
        state = callee.parameters[0] if callee.parameters else None
        variable = state.variable if state and not state.kind.is_star() else None
        effects = effects_of(self._checker, self._value_of, callee, variable)
        signature = function.type if isinstance(function.type, CallableType) else None
        declared = self._declared(variable, function)
        names = self._schema_named(declared)
        further = {each.variable.name: each for each in callee.parameters[1:]}
        config = further.get("config")
        step = Step(
            name,
            where,
            effects,
            sees=None,
            async_name=plain(function.name) if function.is_coroutine else "",
            picks_keys=names is not None,
            context=self._context(signature),
            needs_context=needs_context(self._sources, function),
            declared_targets=self._declared_targets(signature, function),
            offers=self.tools.offered_by(function),
            bare_model=self.tools.bare_model(function),
            supplied={name: each.variable for name, each in further.items() if name in SUPPLIED},
            config_annotation=unknown_annotation(self._checker, config) if config else None,
            unfilled=_unfilled(callee),
            given_by_hand=self._given_by_hand(function),
        )
        return Reading(step, names, function)

    def shown(self, step: Step, sees: Schema | None) -> Step:
        """The step, with the keys that it is shown. A pipeline's output follows from them."""
        step = step._replace(sees=sees)
        action = step.where
        is_unseen = step.effects is None and step.subgraph is None and step.label != A_TOOL
        if not is_unseen or not isinstance(action, Expression):
            return step
        held = library_instance(self._checker.known_type(action), "Runnable")
        if held is None or any(library_instance(held, each) for each in TAKING_ANY_STATE):
            return step
        state = sees.type if sees and not sees.is_open else None
        walk = Walk(self._checker, any_step)
        output = walk.step(
            action, Inflow(state.shape if isinstance(state, Known) else ANY, "the state")
        )
        exits = [self._declared_exit(action, each) for each in members(output)]
        problems = [(each.rule, Problem(each.step, each.message, action)) for each in walk.problems]
        return step._replace(declared_exits=exits, problems=problems)

    def _given_by_hand(self, function: FuncItem) -> frozenset[str] | None:
        home = self._sources.home(function)
        given = []
        for use in home.uses_of(function) if isinstance(function, nodes.FuncDef) else ():
            match home.control.parent(use):
                case nodes.CallExpr(callee=callee, args=[state, *_]) if callee is use:
                    given.append(literals.keyed(self._checker, state) or {})
        if not given:
            return None
        return frozenset(key for keys in given for key in keys if key)

    def _one(self, action: Expression, value: Expression) -> Reading:
        if method_name(value) in ("with_config", "with_retry", "with_fallbacks"):
            reading, *others = self.read(receiver(value))
            if not others and (reading.function or reading.step.label == A_TOOL):
                return reading._replace(step=reading.step._replace(where=action))
        wrapped = call_of(value, "RunnableLambda")
        if wrapped and (inner := wrapped.argument("func", 0)):
            reading, *others = self.read(inner)
            if not others and not wrapped.argument("afunc", 1):
                # The graph does not look inside it for an annotation.
                step = reading.step._replace(
                    where=action, picks_keys=False, declared_targets=(), config_annotation=None
                )
                return Reading(step, None, reading.function)
        made = call_of(value, "ToolNode")
        listed = made.argument("tools", 0) if made and not made.argument("messages_key") else None
        if listed:
            step = self.tools.step(listed, action)
            reads = [*_reading_the_chat(action), *step.reads]
            return Reading(step._replace(declared_reads=reads), None)
        if isinstance(value, nodes.RefExpr) and library_name(value.fullname) == "tools_condition":
            return Reading(self._tools_condition(action), None)
        match self._sources.callees(value):
            case [callee] if callee and not self._sources.is_replaced(callee.function):
                return self.of_function(label(action), action, callee)
        return self._unseen(action, value)

    def _tools_condition(self, where: Expression) -> Step:
        exits = [
            Exit(where, self._unknown(), Update(where), [Target(where, name)])
            for name in ("tools", END)
        ]
        return Step(label(where), where, None, None, exits, _reading_the_chat(where))

    def _unseen(self, action: Expression, value: Expression) -> Reading:
        """Only its signature is known, if that. A decorator may have changed the rest."""
        held = get_proper_type(self._checker.known_type(action))
        is_runnable = library_instance(held, "Runnable") is not None
        function = None if is_runnable else functions.signatures(self._checker, held)
        signature = function.items[0] if function else None
        taken = signature.arg_types[0] if signature and signature.arg_types else ANY
        hidden = self._sources.definition(self._sources.symbol(value))
        if hidden and (callee := self._sources.undecorated(hidden)).parameters:
            taken = self._declared(callee.parameters[0].variable, hidden)
        names = self._schema_named(taken)
        result = signature.ret_type if signature and not hidden else ANY
        step = Step(
            label(action),
            action,
            effects=None,
            sees=None,
            declared_exits=[self._declared_exit(action, each) for each in _results(result)],
            picks_keys=names is not None,
            context=self._context(signature),
        )
        return Reading(step._replace(problems=[*self._not_a_step(action, value)]), names)

    def _not_a_step(self, action: Expression, value: Expression) -> Iterator[tuple[str, Problem]]:
        given = self._value_of(value)
        if given.kind in ("text", "number", "list", "message"):
            message = f'a step must be a function or a Runnable, but {label(action)} is "{given}"'
            yield "not-a-step", Problem(action, message)

    def _declared_exit(self, where: Expression, result: Shape) -> Exit:
        row = as_row(result) or Row({})
        sure = (key for key in row.fields if key not in row.optional)
        writes = {key: Write(key, where, Known.of(self._checker, row.fields[key])) for key in sure}
        update = Update(where, writes, is_open=True)
        target = Target(where, literal_text(result))
        return Exit(where, Known.of(self._checker, result), update, [target])

    def _declared(self, parameter: nodes.Var | None, function: FuncItem) -> Type:
        home = self._sources.home(function)
        return self._checker.declared_type(parameter, home) if parameter else ANY

    def _schema_named(self, annotation: Type) -> Schema | None:
        if is_unseen(annotation):
            return UNSEEN
        schema = self._schemas.of(annotation)
        return schema if schema.channels else None

    def _context(self, signature: CallableType | None) -> Known | None:
        parameter = signature.argument_by_name("runtime") if signature else None
        runtime = get_proper_type(parameter.typ) if parameter else None
        held = library_instance(getattr(runtime, "partial_fallback", runtime), "Runtime")
        wanted = get_proper_type(held.args[0]) if held and held.args else NoneType()
        # A bare `Runtime` is a `Runtime[None]`, and asks for nothing.
        return None if isinstance(wanted, NoneType) else Known.of(self._checker, wanted)

    def _declared_targets(self, signature: CallableType | None, where: FuncItem) -> list[Target]:
        results = _results(signature.ret_type) if signature else []
        commands = [each for each in results if library_instance(each, "Command")]
        # Of `Command[Literal[...]]`, the names are in the type argument.
        if commands and isinstance(commands[0], Instance):
            results = _results(commands[0].args[0])
        names = [literal_text(get_proper_type(each)) for each in results]
        if not all(names):
            return []
        return [Target(where, name) for name in names]

    def _unknown(self) -> Known:
        return Known.of(self._checker, ANY)


def _reading_the_chat(where: Expression) -> list[Read]:
    """It is a probe, since they take the chat from an object too, and any caller may give it."""
    return [Read("messages", where, "probe", is_sure=True, is_guarded=False, is_a_setting=True)]


def _unfilled(callee: Callee) -> list[str] | None:
    if not callee.parameters:
        return None
    required = (each for each in callee.parameters[1:] if each.kind.is_required())
    return [each.variable.name for each in required if each.variable.name not in SUPPLIED]


def _results(returned: Type) -> list[Type]:
    awaited = (functions.awaited(each) for each in members(returned))
    return [each for result in awaited for each in members(result) if isinstance(each, Type)]

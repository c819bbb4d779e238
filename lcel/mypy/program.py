"""One module, as the rules see it: its graphs, its calls of them, and the values they lead to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TypeGuard

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, NoneType, Type, get_proper_type

from lcel.mypy.algebra.names import (
    BUILDING,
    RUNNING,
    THREADS,
    library_base,
)
from lcel.mypy.algebra.shapes import Shape
from lcel.mypy.facts import origins
from lcel.mypy.facts.agents import AgentReader, lone_middleware
from lcel.mypy.facts.builders import Builder
from lcel.mypy.facts.graphs import GraphReader, Readers
from lcel.mypy.facts.inside import Inside
from lcel.mypy.facts.origins import Compiled
from lcel.mypy.facts.reach import Reach, informed_reads
from lcel.mypy.facts.records import (
    Graph,
    Invocation,
    Problem,
    Write,
)
from lcel.mypy.facts.runs import read_run
from lcel.mypy.facts.schemas import DICT_ATTRIBUTES, Schemas
from lcel.mypy.facts.steps import Steps
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.facts.values import Known, kind_of
from lcel.mypy.pipelines.rows import plain_dict
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import Call, agent_call, call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.sources import Frame
from lcel.mypy.syntax.statements import method_name, receiver, within
from lcel.mypy.values import chats
from lcel.mypy.values import graphs as given_by
from lcel.mypy.values.arguments import argument_problems
from lcel.mypy.values.knowledge import Knowledge, Results
from lcel.mypy.values.operations import misuses
from lcel.mypy.values.trace import Given, Trace


class Program:
    def __init__(self, checker: Checker) -> None:
        self.checker: Checker = checker
        self._sources = checker.sources
        schemas = Schemas(checker)
        steps = Steps(checker, schemas, self._value_of)
        self._readers = Readers(checker, schemas, steps, self._value_of, self._subgraph)
        self._graphs: dict[Expression, Graph | None] = {}
        self._knowledge = Knowledge(self._readers, self._graph_at)
        self._builders: dict[Expression, Builder] = {}
        self.trace: Trace = self.trace_with({})

    def trace_with(self, given: Given, results: Results | None = None) -> Trace:
        return Trace(self.checker, partial(self._knowledge.of, results or {}), given)

    # Graphs.

    def graphs(self) -> list[Graph]:
        """Each graph that the module makes, adds to or calls, with the module's calls of it."""
        calls = self._sources.here.calls
        for call in calls:
            if call_of(call, "StateGraph") or agent_call(call):
                self._graph_at(call)
        # The module may also add to a builder that another one has made.
        added = {each.call.expr for built in self._builders.values() for each in built.additions}
        foreign = defaultdict(list)
        for call in calls:
            is_unclaimed = method_name(call) in BUILDING and call not in added
            if is_unclaimed and (origin := origins.origin_of(self._readers, receiver(call))):
                foreign[origin].append(receiver(call))
        for origin, starts in foreign.items():
            self._graphs[origin] = self._read(origin, starts)
        runs = defaultdict(list)
        for call, frame in self._possible_runs():
            with self._sources.within(frame):
                if compiled := self.compiled(receiver(call)):
                    runs[compiled.origin].append(self._run(call, compiled))
        found = {origin: self._graph_at(origin) for origin in (*self._graphs, *runs)}
        graphs = [self._with_runs(each, runs[origin]) for origin, each in found.items() if each]
        classes = (each for each in self._sources.here.classes if each.info)
        middleware = (each for each in classes if library_base(each.info, "AgentMiddleware"))
        return graphs + [lone_middleware(self._readers, each) for each in middleware]

    def _possible_runs(self) -> Iterator[tuple[CallExpr, Frame]]:
        """The module's calls of `invoke` and its kin, and those on what it hands to a helper."""
        sources = self._sources
        for call in sources.here.calls:
            if _is_a_run(call):
                yield call, {}
                continue
            is_given_a_name = any(isinstance(each, nodes.RefExpr) for each in call.args)
            callee = self.trace.helper(call) if is_given_a_name else None
            if callee is None or not self.checker.is_surveying():
                continue
            home = sources.home(callee.function)
            for parameter in callee.arguments(call):
                for use in home.mentions(parameter):
                    inner = home.control.parent(home.control.parent(use) or use)
                    if _is_a_run(inner) and receiver(inner) is use and not self._has_builder(use):
                        yield inner, sources.called(callee, call)

    def compiled(self, expr: Expression) -> Compiled | None:
        return origins.compiled(self._readers, expr)

    def _has_builder(self, expr: Expression) -> bool:
        compiled = self.compiled(expr)
        return compiled is not None and compiled.compilation is not None

    def _graph_at(self, origin: Expression) -> Graph | None:
        if origin not in self._graphs:
            self._graphs[origin] = None  # A graph may be a node of itself.
            with self._sources.within({}):
                self._graphs[origin] = self._read(origin, [])
        return self._graphs[origin]

    def _read(self, origin: Expression, starts: list[Expression]) -> Graph | None:
        if made := agent_call(origin):
            return AgentReader(self._readers, made).graph()
        held = self._class_of(origin)
        if held is None:
            return None
        is_made = call_of(origin, "StateGraph") is not None
        builder = Builder(self._sources, origin, [origin, *starts] if is_made else starts)
        self._builders[origin] = builder
        return GraphReader(self._readers, origin, held, builder).graph()

    def _class_of(self, origin: Expression) -> Instance | None:
        made = call_of(origin, "StateGraph")
        named = self._readers.schemas.class_named(made.expr.callee) if made else None
        held = named or get_proper_type(self.checker.known_type(origin))
        return held if isinstance(held, Instance) else None

    def _subgraph(self, action: Expression) -> Graph | None:
        compiled = self.compiled(action)
        return self._graph_at(compiled.origin) if compiled and compiled.compilation else None

    def _run(self, expr: CallExpr, compiled: Compiled) -> Invocation:
        call = Call(expr, method_name(expr) or "", receiver(expr))
        held = self.checker.known_type(receiver(expr))
        is_configured = compiled.is_configured
        return read_run(
            self._readers, call, held, compiled.compilation, is_configured=is_configured
        )

    def _with_runs(self, graph: Graph, runs: list[Invocation]) -> Graph:
        places = [graph.where, *(each.where for each in runs)]
        places += [each.where for step in graph.steps for each in step.exits]
        around = [surroundings(home) for home in {*map(self._sources.home, places)}]
        keys_read = frozenset[str]().union(*(each.keys_read for each in around))
        keys_given = frozenset[str]().union(*(each.keys_given for each in around))
        graph = graph._replace(
            runs=runs,
            passed_over_at=self._passed_over_at(graph),
            has_brakes=any(each.has_brakes for each in around),
            keys_read=keys_read,
            keys_given=keys_given,
        )
        in_steps = cache(lambda: self.in_steps(graph)[0])
        inside = Inside(self.checker, graph)
        return graph._replace(
            misuse_of=partial(self._misuse_of, graph),
            faults_as_messages=lambda write: chats.faults_in_write(in_steps(), write.source),
            questions=inside.questions,
            lacking_in_context=inside.lacking_in_context,
        )

    def _passed_over_at(self, graph: Graph) -> Expression | None:
        """Where an earlier builder is compiled again, just after this one is wired in vain."""
        builder = self._builders.get(graph.where) if isinstance(graph.where, Expression) else None
        if builder is None or builder.compiles or builder.escape or builder.is_returned:
            return None
        if not builder.additions or self._sources.home(graph.where) is not self._sources.here:
            return None
        wired = builder.additions[-1].call.expr
        later = [
            (call, other)
            for other in self._builders.values()
            for call in other.compiles
            if call.line > wired.line and call in self._sources.here.control
        ]
        if not later:
            return None
        call, other = min(later, key=lambda each: each[0].line)
        was_compiled = any(each.line < graph.where.line for each in other.compiles)
        return call if was_compiled else None

    # Values.

    def _value_of(self, expr: Expression) -> Known:
        return Known(self.checker, partial(self._shape, self.checker.resolve(expr), expr))

    def _shape(self, value: Expression, written: Expression | None = None) -> Shape:
        if isinstance(value, nodes.TempNode):
            return value.type
        if is_none(value):
            return NoneType()
        shown = literals.display(self.checker, value, self._shape)
        if self._is_a_replys_content(value):
            return self.checker.named("builtins.str")
        written = written or value
        return shown or self.trace.evident(written) or self.checker.known_type(written)

    def _is_a_replys_content(self, value: Expression) -> bool:
        """It is declared to be a text or a list of blocks. A program that minds tests which."""
        if not isinstance(value, nodes.MemberExpr) or value.name != "content":
            return False
        made = self.checker.resolve(value.expr)
        made = made.expr if isinstance(made, nodes.AwaitExpr) else made
        held = self.trace.type_of(value.expr)
        return (
            method_name(made) in RUNNING
            if held is None
            else kind_of(get_proper_type(held)) == "message"
        )

    def in_steps(self, graph: Graph) -> tuple[Trace, list[nodes.Node]]:
        """A trace that knows what the steps read from the state, and the code that does so."""
        given = self._parameters(graph)
        for key, held in given_by.key_types(self.checker, graph).items():
            given |= dict.fromkeys(informed_reads(graph, key), held)
        return self.trace_with(given), self._code_around(given)

    def _parameters(self, graph: Graph) -> dict[nodes.Context, Type]:
        """The types of each step's further parameters, and of its state where it is handed on."""
        given: dict[nodes.Context, Type] = {}
        for step in graph.steps:
            given |= given_by.supplied(self.checker, graph, step)
            if step.sees and step.effects and step.sees.attributes == DICT_ATTRIBUTES:
                given |= dict.fromkeys(step.effects.handed_on, plain_dict(self.checker))
        return given

    def _code_around(self, given: Given) -> list[nodes.Node]:
        functions = dict.fromkeys(filter(None, map(self._function_with, given)))
        return [node for each in functions for node in code_of(each)]

    def _function_with(self, given: nodes.Context) -> nodes.FuncItem | None:
        """The function around an expression, or the one that has a parameter."""
        if isinstance(given, nodes.Var):
            return self._sources.function_of(given)
        return self._sources.home(given).control.function_around(given)

    def _misuse_of(self, graph: Graph, writers: Sequence[str], write: Write) -> str | None:
        """What goes wrong in a step or a caller once a key holds what this write gives it."""
        assert isinstance(write.value, Known) and isinstance(graph.where, Expression)
        key = write.key
        held = write.value.type
        reach = Reach(graph, key, writers)
        parameters = self._parameters(graph)
        given = parameters | dict.fromkeys(reach.reads(), held)
        results = {graph.where: {key: held}} if reach.may_leave() else {}
        trace = self.trace_with(given, results)
        regardless = self.trace_with(parameters)
        callers = code_of(self._sources.here.module) if graph.runs else []
        for node in [*self._code_around(given), *callers]:
            # What goes wrong regardless of this write is not its fault.
            if (problem := _first_problem(trace, node)) and not _first_problem(regardless, node):
                return f"where it is read, {problem.message}"
        return None


def _is_a_run(node: nodes.Node | None) -> TypeGuard[CallExpr]:
    return isinstance(node, CallExpr) and method_name(node) in (*RUNNING, *THREADS)


def code_of(body: nodes.Node) -> list[nodes.Node]:
    """Every statement and expression of a function, a class or a module."""
    statements = (each for each in within(body, nested=True) if not _is_a_forgotten_class(each))
    return [*statements, *get_subexpressions(body)]


def _is_a_forgotten_class(statement: nodes.Node) -> bool:
    """mypy keeps nothing of a class that is local to a function of another module."""
    return isinstance(statement, nodes.ClassDef) and not statement.info


def _first_problem(trace: Trace, node: nodes.Node) -> Problem | None:
    found: Iterator[Problem] = misuses(trace, node)
    if isinstance(node, CallExpr):
        found = iter([*found, *argument_problems(trace, node)])
    return next((each for each in found if not each.is_warning), None)

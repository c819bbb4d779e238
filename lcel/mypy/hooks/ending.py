"""The hook that runs when mypy has been through a module: it applies the rules to what is there."""

from collections.abc import Iterable
from functools import partial

from mypy import nodes
from mypy.nodes import CallExpr

from lcel.mypy import reporting
from lcel.mypy.catalogue import CODE_RULES, GRAPH_RULES, Rule
from lcel.mypy.facts.records import Graph, Problem
from lcel.mypy.hooks import surveying
from lcel.mypy.hooks.guard import contained
from lcel.mypy.program import Program, code_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.values.arguments import argument_problems
from lcel.mypy.values.trace import Trace


def check_module(checker: Checker) -> None:
    program = Program(checker)
    module = checker.bindings.module
    ending = _Ending(program)
    graphs: list[Graph] = []
    contained(checker, module, lambda: graphs.extend(program.graphs()))
    for graph in graphs:
        contained(checker, graph.where, partial(ending.check_graph, graph))
    # A test puts its own objects in place of the libraries', so its values are not what they seem.
    code = [] if checker.bindings.has_tests else code_of(module)
    contained(checker, module, lambda: ending.check_code(program.trace, code, module))
    if checker.is_surveying():
        contained(checker, module, lambda: surveying.lost_calls(program))


class _Ending:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._checker = program.checker
        self._reported: set[tuple[str, nodes.Context]] = set()
        self._visited: set[tuple[Trace, nodes.Node]] = set()

    def check_graph(self, graph: Graph) -> None:
        here = self._checker.bindings.control
        is_own = graph.where in here
        hooked = graph.where
        if graph.runs and not is_own:  # mypy can put an error only in this module.
            hooked = graph.runs[0].where
        for rule in GRAPH_RULES:
            if self._is_the_lesson(graph, rule):
                continue
            for problem in rule.check(graph):
                # What lies in another module's graph has been told when that module was checked.
                # Only its calls are new, and `lcel check` can place what they cause anywhere.
                is_new = problem.where in here or problem.via in here
                if is_own or is_new or self._checker.is_surveying():
                    self._report(rule, problem, hooked)
        if is_own:
            self.check_code(*self._program.in_steps(graph), hooked)
        is_made = isinstance(graph.where, CallExpr)
        if is_own and is_made and self._checker.is_surveying():
            surveying.graph(self._checker, graph)

    def check_code(self, trace: Trace, code: Iterable[nodes.Node], hooked: nodes.Context) -> None:
        for node in code:
            is_here = node in self._checker.bindings.control
            for rule in CODE_RULES:
                for problem in rule.check_code(trace, node):
                    self._report(rule, problem, node if is_here else hooked)
            if isinstance(node, CallExpr):
                self._check_helper(trace, node, node if is_here else hooked)

    def _check_helper(self, trace: Trace, call: CallExpr, hooked: nodes.Context) -> None:
        """Follow the libraries' values into a function, unless the call is blamed for them."""
        if not any(map(trace.type_of, call.args)) or not (callee := trace.helper(call)):
            return
        inside = trace.in_helper(callee, call)
        function = callee.function
        if inside is trace or (inside, function) in self._visited:
            return
        self._visited.add((inside, function))
        if any(argument_problems(trace, call)):
            return
        control = self._checker.sources.home(function).control
        # What a constructor is given reaches the other methods through `self`.
        classes = (each for each in control.upwards(function) if isinstance(each, nodes.ClassDef))
        body = next(classes, function) if function.name == "__init__" else function
        self.check_code(inside, code_of(body), hooked)

    def _is_the_lesson(self, graph: Graph, rule: Rule) -> bool:
        """Whether each run of the graph is there to show the exception that the rule is about."""
        runs = [each.where for each in graph.runs or graph.compilations]
        return bool(runs) and all(reporting.is_expected(self._checker, rule, each) for each in runs)

    def _report(self, rule: Rule, problem: Problem, hooked: nodes.Context) -> None:
        checker = self._checker
        if (rule.name, problem.where) in self._reported:
            return
        # A warning may yet be found to be an error, in another graph.
        if not problem.is_warning:
            self._reported.add((rule.name, problem.where))
        is_here = problem.where in checker.bindings.control
        # A user's own mypy has said it already, in its words.
        if is_here and not checker.is_surveying() and checker.has_error_on(problem.where.line):
            return
        reporting.report(checker, rule.name, problem, hooked)

"""The one walk: given a step's expression and what flows into it, find what flows out.

The walk reads syntax where types fall short (lambdas, dict steps, the libraries' constructors)
and otherwise goes by the expression's type. It reports nothing: it collects problems and needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import Instance, Type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.needs import Needs, contradiction
from lcel.mypy.algebra.phrases import listing, suggestion
from lcel.mypy.algebra.shapes import (
    ANY,
    Both,
    Input,
    Shape,
    either,
    is_unknown,
    members,
    substitute,
)
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines.rows import as_type
from lcel.mypy.pipelines.summary import Demands, FurtherParameters, Summary
from lcel.mypy.pipelines.wording import describe, explain, label
from lcel.mypy.pipelines.wrappers import wrapped_by
from lcel.mypy.syntax.calls import library_call
from lcel.mypy.syntax.checker import Checker


class Inflow(NamedTuple):
    """What reaches a step: a value, the name of its source, and keywords bound on the way.

    At the `head` of a pipeline, a later `bind` or `invoke` may add keywords.
    """

    shape: Shape
    source: str
    keywords: Mapping[str, Shape] = {}
    head: bool = False

    def plain(self) -> Inflow:
        """The same value, for a step that is handed no keywords."""
        return Inflow(self.shape, self.source)


THE_INPUT = Inflow(Input(), "the input", head=True)

DECLARE = "declare it as Runnable[X, Y], with a TypedDict for X"


class Blame(NamedTuple):
    """A step that breaks the checker's `rule` of that name."""

    step: Expression
    rule: str
    message: str


StepOutput: TypeAlias = Callable[["Walk", Expression, Inflow], Shape]


class Walk:
    """One pass over a pipeline. `output_of` knows the syntax of each kind of step.

    In the walk of a `sample`, the input is one call's argument, so not every route will be taken.
    """

    def __init__(self, checker: Checker, output_of: StepOutput, *, sample: bool = False) -> None:
        self.checker = checker
        self.output_of = output_of
        self.sample = sample
        self.problems: list[Blame] = []
        self.needs: Needs = Needs(self.as_type)
        self.keywords: FurtherParameters | None = None
        self.unfinished: bool = False
        self.last_step_blamed: bool = False
        self.demands: Demands = Demands()
        self.lost: str = ""

    def fork(self) -> Walk:
        """A walk whose findings can be weighed before they are taken over."""
        return Walk(self.checker, self.output_of, sample=self.sample)

    def as_type(self, shape: Shape) -> Type:
        return as_type(self.checker, shape)

    def summary(self, output: Shape) -> Summary:
        return Summary(
            tuple(self.needs.found),
            output,
            self.keywords,
            unfinished=self.unfinished,
            last_step_blamed=self.last_step_blamed,
            demands=self.demands,
            lost=self.lost,
        )

    def lose(self, step: Expression, remedy: str) -> None:
        """Note that what a step needs is not known."""
        self.lost = (
            self.lost or f"what {label(step)} on line {step.line} needs is not known: {remedy}"
        )

    @contextmanager
    def undemanding(self) -> Iterator[None]:
        """Leave out the demands of steps that may not run, or whose wrapper may meet them."""
        before = self.demands
        yield
        self.demands = before

    def blame(self, step: Expression, rule: str, message: str) -> None:
        """A step is blamed once under each rule."""
        if all((each.step, each.rule) != (step, rule) for each in self.problems):
            self.problems.append(Blame(step, rule, message))

    def require(self, step: Expression, flow: Inflow, need: Shape) -> bool:
        """Hold a step's need against what flows into it, and say whether it is met."""
        earlier = self.needs.found[:]
        name = label(step, taking=True)
        if mismatch := self.needs.require(flow.shape, need):
            rule = "wrong-input" if mismatch.missing is None else "missing-key"
            return self._unmet(step, rule, explain(self.checker, name, flow.source, mismatch))
        for new in self.needs.found[len(earlier) :]:
            if other := contradiction(earlier, new):
                # The need is dropped, or each later step would be blamed for it too.
                self.needs.found = earlier
                mine = describe(self.checker, new)
                theirs = describe(self.checker, other)
                message = f'needs "{mine}", but another step with the same input needs "{theirs}"'
                return self._unmet(step, "wrong-input", f"{name} {message}")
        self.last_step_blamed = False
        return True

    def _unmet(self, step: Expression, rule: str, message: str) -> bool:
        """One misplaced step fits neither of its neighbours, and is still one bug."""
        if not self.last_step_blamed:
            self.blame(step, rule, message)
        self.last_step_blamed = True
        return False

    def supply(self, step: Expression, flow: Inflow, takes: FurtherParameters | None) -> None:
        """Hold the keywords that were bound against those that a step takes."""
        if takes is None:
            return
        name = label(step, taking=True)
        row = takes.row
        for key, given in flow.keywords.items():
            if key not in row.fields and not takes.takes_any:
                near = suggestion(key, row.fields)
                self.blame(step, "wrong-keyword", f'{name} takes no keyword "{key}"{near}')
            elif self.needs.require(given, need := row.fields.get(key, ANY)):
                wanted = describe(self.checker, need)
                found = describe(self.checker, given)
                problem = f'needs keyword "{key}" to be "{wanted}", not "{found}"'
                self.blame(step, "wrong-keyword", f"{name} {problem}")
        settled = (*row.optional, *flow.keywords)
        if flow.head:
            self.keywords = takes._replace(row=row._replace(optional=settled))
            return
        unset = [key for key in row.fields if key not in settled]
        if unset:
            problem = f"also needs {listing(unset)}, which nothing gives; use bind()"
            self.blame(step, "wrong-keyword", f"{name} {problem}")

    def step(self, step: Expression, flow: Inflow) -> Shape:
        """The output of a step."""
        # A part of the pipeline that starts with the input has been summarised by its own hook.
        # Using that keeps a long pipe linear.
        at_start = flow.shape == Input() and not flow.keywords
        if at_start and (summary := self.stored(step)):
            return self.apply(step, flow, summary)
        return self.output_of(self, step, flow)

    def caught(self, step: Expression, flow: Inflow) -> Shape:
        """The output of a step whose errors are handled: a caller may well leave out a key."""
        inner = self.fork()
        output = inner.step(step, flow)
        self.needs.found += [need for need in inner.needs.found if isinstance(need, Type)]
        if not self.sample:
            self.problems += inner.problems
        self.keywords = inner.keywords
        self.unfinished |= inner.unfinished
        return output

    def sequence(self, steps: Iterable[Expression], flow: Inflow) -> Shape:
        """The output of the steps, run one after another."""
        for step in steps:
            flow = Inflow(self.step(step, flow), label(step))
        return flow.shape

    def alternatives(self, routes: Iterable[Callable[[Walk], Shape]], *, lenient: bool) -> Shape:
        """The output of whichever route is taken. If `lenient`, one that works is enough."""
        forks = []
        for route in routes:
            fork = self.fork()
            forks.append((fork, route(fork)))
        working = [(fork, output) for fork, output in forks if not fork.problems]
        if lenient:
            forks = working or forks[:1]
        for fork, _ in forks:
            self.problems += fork.problems
        # The input must suit some route. One that needs nothing is suited by any.
        if forks and all(fork.needs.found for fork, _ in forks):
            self.needs.record(Input(), either(Both(tuple(fork.needs.found)) for fork, _ in forks))
        self.unfinished = True
        return either(output for _, output in forks)

    def apply(self, step: Expression, flow: Inflow, summary: Summary) -> Shape:
        """The output of a step that is known by its summary."""
        fits = self.require(step, flow, Both(summary.needs))
        self.supply(step, flow, summary.keywords)
        self.unfinished |= summary.unfinished
        self.demands |= summary.demands
        self.lost = self.lost or summary.lost
        self.last_step_blamed |= summary.last_step_blamed and flow.shape == Input()
        return substitute(summary.output, flow.shape if fits else ANY)

    def runnable(self, step: Expression, runnable: Instance, flow: Inflow) -> Shape:
        """The output of a Runnable that was built elsewhere."""
        if not (summary := self.stored(step)):
            summary = summaries.declared(self.checker, runnable)
            if summaries.is_template(runnable) or (flow.head and summaries.is_vague(runnable)):
                self.lose(step, DECLARE)
        before = len(self.problems)
        output = self.apply(step, flow, summary)
        informative = not isinstance(flow.shape, Input) and not is_unknown(flow.shape)
        # Its lambdas were checked with an unknown input, and now there is a known one.
        if summary.unfinished and informative and len(self.problems) == before:
            definition = self.checker.resolve(step)
            if not isinstance(definition, nodes.RefExpr):
                found = self.elsewhere(step, definition, flow)
                return output if is_unknown(found) else found
        return output

    def elsewhere(self, step: Expression, definition: Expression, flow: Inflow) -> Shape:
        """Walk a step's definition, and blame its use for what only this input brings about."""
        inner = self.fork()
        inner.needs = self.needs
        output = self.output_of(inner, definition, flow)
        self.unfinished |= inner.unfinished
        self.demands |= inner.demands
        if inner.problems:
            # What is wrong for any input has been reported where the step is defined.
            anyway = self.fork()
            self.output_of(anyway, definition, THE_INPUT._replace(shape=ANY))
            known = {problem.step for problem in anyway.problems}
            for culprit, rule, message in inner.problems:
                if culprit not in known:
                    inside = "" if step is definition else f"in {label(step)}: "
                    self.blame(step, rule, inside + message)
        return output

    def stored(self, step: Expression) -> Summary | None:
        """The summary in the type of a step, if it is sure to be that step's own.

        A variable or a container takes its type from the first value put in it, summary and all.
        """
        checker = self.checker
        origin = self.checker.resolve(step)
        if not isinstance(origin, nodes.RefExpr | nodes.OpExpr | nodes.CallExpr):
            return None
        if checker.sources.of(origin):
            return None
        if isinstance(origin, nodes.CallExpr) and not library_call(checker, origin):
            return self._summarised(origin) if wrapped_by(checker, origin) else None
        held = checker.type_of(step)
        home = checker.sources.home(step)
        own = summaries.load(held)
        if isinstance(origin, nodes.RefExpr):
            is_looked_through = not own and summaries.is_vague(held)
            own = summaries.load(checker.type_of(origin)) if is_looked_through else own
            return None if own and own.replaced else own
        if origin is step:
            return own
        is_reassigned = bool(home.of(step)[1:] or (own and own.replaced))
        own = None if is_reassigned else own
        built = summaries.load(checker.built.get(origin))
        if own or (built and home.is_inferred(step)):
            return built or own
        # An annotation is how to overrule the plugin, but one that names no keys rules on nothing.
        if not (is_reassigned or summaries.is_vague(held)):
            return None
        summary = built or summaries.load(checker.type_of(origin)) or self._summarised(origin)
        declared = library_instance(held, "Runnable")
        if declared and not is_reassigned and not summaries.is_template(declared):
            output = summaries.declared(checker, declared).output
            return summary if is_unknown(members(output)[0]) else summary._replace(output=output)
        return summary

    def _summarised(self, step: Expression) -> Summary:
        walk = Walk(self.checker, self.output_of)
        return walk.summary(self.output_of(walk, step, THE_INPUT))

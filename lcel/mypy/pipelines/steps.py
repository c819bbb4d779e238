"""The syntax of steps: what each kind of expression does with what flows into it."""

from collections.abc import Callable

from mypy import nodes
from mypy.nodes import Expression, TempNode
from mypy.types import Instance, NoneType, Type, get_proper_type

from lcel.mypy.algebra.names import is_ours, library_instance
from lcel.mypy.algebra.shapes import (
    ANY,
    Input,
    Row,
    Shape,
    arguments,
    as_row,
    depends_on_input,
    is_unknown,
    members,
    part,
)
from lcel.mypy.pipelines import functions
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines.lambdas import lambda_step
from lcel.mypy.pipelines.walk import DECLARE, Inflow, Walk
from lcel.mypy.pipelines.wording import describe, label
from lcel.mypy.pipelines.wrappers import Wrapped, wrapped_by
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import call_of, callee_name
from lcel.mypy.syntax.private import TrialCheck


def plain_step(walk: Walk, step: Expression, flow: Inflow) -> Shape:
    """The output of any step but a call to one of the libraries."""
    if isinstance(step, nodes.OpExpr) and step.op == "|" and _is_pipe(walk, step):
        return walk.sequence([step.left, step.right], flow)
    if isinstance(step, nodes.ConditionalExpr):
        return _agreed([_chosen(walk, each, flow) for each in (step.if_expr, step.else_expr)])
    if wrapped := wrapped_by(walk.checker, step):
        return _wrapper(walk, step, wrapped, flow)
    written = walk.checker.resolve(step)
    if output := _by_syntax(walk, written):
        return output(walk, flow) if written is step else walk.elsewhere(step, written, flow)
    held = members(walk.checker.type_of(written if walk.checker.sources.of(step)[1:] else step))
    # A model may be declared as optional, or as any of the things that its factory makes.
    held = [each for each in held if not _is_no_step(each)] or held
    return _agreed([_by_type(walk, step, each, flow) for each in held])


def function_step(walk: Walk, step: Expression, flow: Inflow) -> Shape:
    """The output of the function in a `RunnableLambda`, which always gets one whole value."""
    if _by_syntax(walk, walk.checker.resolve(step)):
        return walk.step(step, flow)
    function = functions.signatures(walk.checker, get_proper_type(walk.checker.type_of(step)))
    return functions.call(walk, step, function, flow) if function else ANY


def branches(walk: Walk, entries: list[tuple[str | None, Expression]], flow: Inflow) -> Shape:
    """The row that steps side by side make of one input."""
    outputs = [(key, walk.step(step, flow.plain())) for key, step in entries]
    for key, step in entries:
        if key and call_of(step, "RunnablePassthrough"):
            _blame_nesting(walk, key, step, flow)
    return literals.merge(outputs)


def _blame_nesting(walk: Walk, key: str, passthrough: Expression, flow: Inflow) -> None:
    """`{"question": RunnablePassthrough()}` is for a bare question, and would nest a dict."""
    if not _goes_to_a_prompt(walk, passthrough):
        return  # Any other step may take the dict apart again.
    is_the_input = flow.shape == Input()
    # Of the input, the other branches may show which keys it has.
    shapes = walk.needs.found if is_the_input else [flow.shape]
    if any(key in row.fields for row in filter(None, map(as_row, shapes))):
        problem = f'gives "{key}" the whole dict, and not its key; write itemgetter("{key}")'
        walk.blame(passthrough, "wrong-input", f"{label(passthrough)} {problem}")
    elif is_the_input:
        walk.unfinished = True


def _goes_to_a_prompt(walk: Walk, branch: Expression) -> bool:
    for around in walk.checker.sources.home(branch).control.upwards(branch):
        if isinstance(around, nodes.OpExpr) and around.op == "|":
            return summaries.is_template(walk.checker.type_of(around.right))
    return False


def _wrapper(walk: Walk, step: Expression, wrapped: Wrapped, flow: Inflow) -> Shape:
    with walk.undemanding():
        output = walk.step(wrapped.step, flow._replace(head=True))
    declared = library_instance(walk.checker.type_of(step), "Runnable")
    if wrapped.gives_output or declared is None:
        return output
    return summaries.declared(walk.checker, declared).output


def _chosen(walk: Walk, step: Expression, flow: Inflow) -> Shape:
    """One side of `a if flag else b`, where the flag may be that `a` is not None."""
    return walk.step(step, flow) if len(members(walk.checker.type_of(step))) == 1 else ANY


def _agreed(outputs: list[Shape]) -> Shape:
    """The output of a step that is one of several. The next may be chosen to go with it."""
    are_alike = all(each == outputs[0] for each in outputs)
    return outputs[0] if are_alike else ANY


def _is_pipe(walk: Walk, step: nodes.OpExpr) -> bool:
    held = members(walk.checker.type_of(step))
    return all(isinstance(each, Type) and library_instance(each, "Runnable") for each in held)


def _by_syntax(walk: Walk, step: Expression) -> Callable[[Walk, Inflow], Shape] | None:
    """How to find the output of a step whose type says too little."""
    if isinstance(step, nodes.LambdaExpr):
        return lambda walk, flow: lambda_step(walk, step, flow)
    if (entries := literals.entries(walk.checker, step)) is not None:
        return lambda walk, flow: branches(walk, entries, flow)
    if isinstance(step, nodes.CallExpr) and callee_name(step) in GETTERS:
        return lambda walk, flow: _getter(walk, step, flow)
    return None


def _by_type(walk: Walk, step: Expression, held: Shape, flow: Inflow) -> Shape:
    if isinstance(held, Type) and (runnable := library_instance(held, "Runnable")):
        if _takes_no_config(runnable):
            problem = 'is given a config, but its "invoke" does not take one; add config=None'
            walk.blame(step, "not-a-step", f"{label(step)} {problem}")
        return walk.runnable(step, runnable, flow)
    if function := functions.signatures(walk.checker, held):
        return functions.bare_function(walk, step, function, flow)
    if flow.head and is_unknown(held):
        walk.lose(step, DECLARE)
    if _is_no_step(held):
        found = describe(walk.checker, held)
        walk.blame(
            step, "not-a-step", f'a step must be a Runnable, a function or a dict, not "{found}"'
        )
    return ANY


def _takes_no_config(runnable: Instance) -> bool:
    """Whether the user's subclass has `def invoke(self, input)`."""
    method = runnable.type.get_method("invoke")
    if not isinstance(method, nodes.FuncDef) or is_ours(runnable.type):
        return False
    return method.arg_kinds == [nodes.ARG_POS, nodes.ARG_POS]


def _is_no_step(held: Shape) -> bool:
    if not isinstance(held, Instance):
        return isinstance(held, NoneType)
    if library_instance(held, "Runnable"):
        return False
    vague = held.type.fullname in ("builtins.object", "builtins.function", "builtins.type")
    unknown = held.type.fallback_to_any or held.type.is_protocol
    return not (vague or unknown or arguments(held, "typing.Mapping") or held.type.get("__call__"))


def _getter(walk: Walk, step: nodes.CallExpr, flow: Inflow) -> Shape:
    if any(kind != nodes.ARG_POS for kind in step.arg_kinds):
        return ANY
    found = [GETTERS[callee_name(step)](walk, step, key, flow) for key in step.args]
    return found[0] if len(found) == 1 else walk.checker.tuple_of([*map(walk.as_type, found)])


def _item(walk: Walk, step: Expression, key: Expression, flow: Inflow) -> Shape:
    if name := literals.text(walk.checker, key):
        return part(flow.shape, name) if walk.require(step, flow, Row({name: ANY})) else ANY
    if not isinstance(key, nodes.IntExpr):
        return ANY
    read = nodes.IndexExpr(TempNode(walk.as_type(flow.shape)), key)
    return _read(walk, step, walk.checker.trial(read), flow)


def _attribute(walk: Walk, step: Expression, key: Expression, flow: Inflow) -> Shape:
    path = literals.text(walk.checker, key)
    if path is None:
        return ANY
    read: Expression = TempNode(walk.as_type(flow.shape))
    for name in path.split("."):
        read = nodes.MemberExpr(read, name)
    return _read(walk, step, walk.checker.trial(read), flow)


def _read(walk: Walk, step: Expression, trial: TrialCheck, flow: Inflow) -> Shape:
    walk.unfinished |= depends_on_input(flow.shape)
    for error in trial.errors:
        walk.blame(
            step,
            "wrong-input",
            f"{label(step)} cannot take what {flow.source} gives: {error.message}",
        )
    return ANY if trial.errors else trial.type


GETTERS = {
    "operator.itemgetter": _item,
    "operator.attrgetter": _attribute,
    "_operator.itemgetter": _item,
    "_operator.attrgetter": _attribute,
}

"""Hooks for state graphs, lcel's and LangGraph's: building one, and calling it."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr
from mypy.plugin import FunctionSigContext, MethodSigContext
from mypy.types import CallableType, Instance, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import THREADS, library_instance
from lcel.mypy.algebra.shapes import ANY, members
from lcel.mypy.hooks import running, surveying
from lcel.mypy.hooks.building import report
from lcel.mypy.pipelines.graph.compiled import Compiled
from lcel.mypy.pipelines.graph.patterns import check_patterns
from lcel.mypy.pipelines.graph.reads import check_context, check_reads, left_to_mypy
from lcel.mypy.pipelines.graph.state import State
from lcel.mypy.pipelines.graph.wiring import Wiring
from lcel.mypy.pipelines.graph.writes import Update, check_write, said_by, updates
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.builders import Builder, Node, nodes_of
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.checker import Checker

INTERRUPT = "__interrupt__"


class Building:
    """The signature hook for one call that makes a `StateGraph`, adds to it or compiles it."""

    def __init__(self) -> None:
        self._is_done = False  # mypy offers it each overload in turn.

    def __call__(self, ctx: FunctionSigContext | MethodSigContext) -> CallableType:
        checker, expr = Checker(ctx.api), ctx.context
        is_due = checker.is_checking() and checker.is_in_scope(expr) and not self._is_done
        self._is_done = True
        held = get_proper_type(getattr(ctx, "type", ctx.default_signature.ret_type))
        if is_due and isinstance(expr, CallExpr) and isinstance(held, Instance):
            if isinstance(ctx, FunctionSigContext):
                surveying.graph(checker, expr, held)
            elif isinstance(method := expr.callee, MemberExpr):
                state = State(Builder(checker, method.expr), held)
                _check(Wiring(state), Call(expr, method.name))
                for step in state.builder.steps_in(Call(expr, method.name)):
                    surveying.places(checker, expr, left_to_mypy(state, step))
                report(state.walk, expr)
        return ctx.default_signature


def _check(wiring: Wiring, call: Call) -> None:
    if call.is_spread:
        return
    if call.name in ("add_node", "add_sequence"):
        for node in nodes_of(wiring.checker, call):
            if node.action is not None and not isinstance(node.action, nodes.EllipsisExpr):
                _check_node(wiring, node, node.action)
    elif "conditional" in call.name:
        skip = int(call.name == "add_conditional_edges")
        wiring.exist(call.positional[:skip])
        if router := call.argument("path", skip):
            wiring.router(router, call.argument("path_map", skip + 1))
    elif call.name == "compile":
        wiring.breakpoints(call)
    else:
        wiring.exist(call.expr.args)
    if wiring.builder.calls and call.expr is wiring.builder.calls[-1].expr:
        check_patterns(wiring.state)


def _check_node(wiring: Wiring, node: Node, action: Expression) -> None:
    state, checker, name = wiring.state, wiring.checker, label(action)
    if library_instance(checker.type_of(action), "CompiledStateGraph"):
        return  # A subgraph takes and gives the keys that it shares.
    output = check_reads(state, action, node)
    for update in updates(checker, action):
        check_write(state, name, update)
    is_seen = isinstance(checker.sources.function(action), nodes.FuncDef)
    if not state.walk.problems and not is_seen:
        for each in members(output):
            check_write(state, name, Update(action, each))
    for said in said_by(checker, action):
        command = call_of(said, "Command")
        if command and not command.argument("graph") and (goto := command.argument("goto")):
            wiring.exist([goto], f"{name} goes to")
    check_context(state, action)


def called(ctx: MethodSigContext) -> CallableType:
    """The signature for one call of a compiled graph."""
    checker, expr, held = Checker(ctx.api), ctx.context, get_proper_type(ctx.type)
    match expr:
        case CallExpr(callee=MemberExpr() as method) if checker.is_checking() and isinstance(
            held, Instance
        ):
            call = Call(expr, method.name, method.expr)
        case _:
            return ctx.default_signature
    signature = ctx.default_signature if call.name in THREADS else running.run(ctx)
    graph = Compiled(checker, method.expr, held)
    if checker.is_in_scope(expr):
        graph.check(call, signature)
        report(graph.state.walk, expr)
    if graph.state.is_ours:
        surveying.uses(checker, expr)
    if not graph.state.is_ours or call.name in THREADS:
        return signature
    depth, output = running.MODES[call.name].depth, _output(graph.state, call, held)
    if depth is None or output is None or "return_exceptions" in call.keywords:
        return signature
    return signature.copy_modified(
        ret_type=running.replaced_inside(signature.ret_type, depth, output)
    )


def _output(state: State, call: Call, held: Instance) -> Type | None:
    """What a call gives or yields, where the signature cannot say so."""
    checker, output = state.checker, get_proper_type(held.args[-1])
    mode = literals.text(checker, call.argument("stream_mode"))
    if "stream" in call.name or "stream_mode" in call.keywords:
        if mode != "values" or call.argument("subgraphs") or call.is_spread:
            return None if "stream" in call.name else ANY
        is_whole = state.keys and state.own_keys and state.keys.keys() == state.own_keys.keys()
        output = state.type if is_whole else ANY
    if not isinstance(output, TypedDictType):
        return None
    # Only a program that looks for the questions of a pause has to know of that key.
    if any(getattr(each, "value", None) == INTERRUPT for each in checker.bindings.expressions):
        items = {**output.items, INTERRUPT: checker.named("builtins.list", ANY)}
        return TypedDictType(items, output.required_keys, set(), output.fallback)
    return output

"""Hooks for state graphs: what each node reads and writes, and where each edge leads."""

from collections.abc import Iterable, Mapping
from functools import partial

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr
from mypy.plugin import MethodContext
from mypy.types import CallableType, Instance, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.needs import SCALARS
from lcel.mypy.algebra.shapes import (
    ANY,
    MayNarrowTo,
    Row,
    Shape,
    arguments,
    as_row,
    literal,
    literal_text,
    members,
)
from lcel.mypy.hooks.building import report
from lcel.mypy.hooks.running import MODES, replaced_inside
from lcel.mypy.rules import functions
from lcel.mypy.rules.combinators import any_step
from lcel.mypy.rules.steps import function_step
from lcel.mypy.rules.walk import Flow, Walk
from lcel.mypy.rules.wording import describe, explain, label, listing, suggestion
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.graphs import (
    COMMAND,
    SEND,
    Builder,
    keys_read,
    nodes_of,
    reducers,
    returned,
    type_inside,
    ways,
)

COMPILED = "lcel.graph.compiled.CompiledStateGraph"
RUNS = ("invoke", "ainvoke", "batch", "abatch", "stream", "astream")
SUPPLIED = ("runtime", "store", "writer")
#: Reducers whose two arguments have the same type. "" stands for none.
SYMMETRIC = {"", "add", "iadd", "concat", "or_", "max", "min"}
INTERRUPT = "__interrupt__"


def built(ctx: MethodContext) -> Type:
    """A call that adds nodes or edges to a `StateGraph`."""
    checker, expr = Checker(ctx.api), ctx.context
    match expr, ctx.type:
        case CallExpr(callee=MemberExpr() as method), Instance(args=[state, *_]):
            if checker.is_checking():
                graph = _Graph(checker, get_proper_type(state), Builder(checker, method.expr))
                graph.check(Call(expr, method.name))
                report(graph.walk, expr)
    return ctx.default_return_type


def called(ctx: MethodContext) -> Type:
    """A run of a compiled graph, whose input is a write to its state."""
    checker, result = Checker(ctx.api), ctx.default_return_type
    match ctx.context, ctx.type, ctx.args:
        case CallExpr() as expr, Instance(args=[_, _, taken, output]), [[given], *_]:
            if checker.is_checking() and literals.entries(checker, given) is not None:
                graph = _Graph(checker, get_proper_type(taken), Builder(checker, expr))
                graph.write(given, "the input", literals.value(checker, given))
                report(graph.walk, expr)
            # Only a program that looks for the questions of a pause has to know of that key.
            if isinstance(output := get_proper_type(output), TypedDictType) and _asks(checker):
                items = {**output.items, INTERRUPT: checker.named("builtins.list", ANY)}
                paused = TypedDictType(items, output.required_keys, set(), output.fallback)
                method = getattr(expr.callee, "name", "stream")
                if "stream" not in method and "return_exceptions" not in expr.arg_names:
                    return replaced_inside(result, MODES[method].depth or 0, paused)
    return result


def _asks(checker: Checker) -> bool:
    return any(getattr(each, "value", None) == INTERRUPT for each in checker.bindings.expressions)


def _keys(state: Shape) -> Mapping[str, Shape] | None:
    """The keys of a `TypedDict`, or the fields of a class."""
    if isinstance(state, TypedDictType):
        return state.items
    if not isinstance(state, Instance) or as_row(state) or state.type.module_name == "builtins":
        return None
    return {
        name: each.type or ANY
        for base in reversed(state.type.mro[:-1])
        if not base.module_name.startswith("pydantic")
        for name, each in base.names.items()
        if isinstance(each.node, nodes.Var) and not each.node.is_classvar and name[:2] != "__"
    }


class _Graph:
    def __init__(self, checker: Checker, state: Shape, builder: Builder) -> None:
        self.checker, self.state, self.builder = checker, state, builder
        self.walk = Walk(checker, any_step)

    def check(self, call: Call) -> None:
        if call.is_spread:
            return
        if call.name in ("add_node", "add_sequence"):
            for name, action in nodes_of(self.checker, call):
                if action is not None and not isinstance(action, nodes.EllipsisExpr):
                    self._node(name, action, own_input="input_schema" in call.keywords)
        elif "conditional" in call.name:
            skip = int(call.name == "add_conditional_edges")
            self._exist(call.positional[:skip])
            self._router(call.argument("path", skip), call.argument("path_map", skip + 1))
        else:
            self._exist(way for each in call.expr.args for way in ways(self.checker, each))

    # Reading.

    def _read(self, step: Expression, *, lenient: bool) -> Shape:
        """Check that `step` can take the state, and give its output."""
        function = functions.signatures(self.checker, get_proper_type(self.checker.type_of(step)))
        names = function.items[0].arg_names[1:] if function else []
        supplied = {name: ANY for name in SUPPLIED if name in names}

        def walk_from(walk: Walk, state: Shape) -> Shape:
            flow = Flow(state, "the state", supplied)
            is_runnable = library_instance(self.checker.type_of(step), "Runnable")
            return (
                function_step(walk, step, flow)
                if function and not is_runnable
                else walk.step(step, flow)
            )

        output = walk_from(trial := self.walk.fork(), self.state)
        if lenient or (trial.problems and self._reads_private_keys(step)):
            return walk_from(self.walk, ANY)
        self.walk.problems += trial.problems
        return output

    def _signature(
        self, step: Expression | None
    ) -> tuple[Mapping[str, Shape], Mapping[str, Shape]]:
        """The keys that a function is declared to read, and those that it is seen to write."""
        function = step and get_proper_type(self.checker.type_of(step))
        if step is None or not isinstance(function, CallableType) or not function.arg_types:
            return {}, {}
        result = arguments(get_proper_type(function.ret_type), "typing.Awaitable")
        written = [*map(as_row, members(result[0] if result else function.ret_type))]
        written += [as_row(update) for update in self._updates(step)]
        writes = {key: value for row in written if row for key, value in row.fields.items()}
        return _keys(get_proper_type(function.arg_types[0])) or {}, writes

    def _reads_private_keys(self, step: Expression) -> bool:
        """Whether `step` reads keys outside the state, all of which other nodes come to write."""
        public, needed = {*(_keys(self.state) or ())}, self._signature(step)[0].keys()
        others = [self._signature(each) for _, each in self.builder.nodes() if each is not step]
        known = set(public)
        for _ in others:
            known |= {key for reads, writes in others if reads.keys() <= known for key in writes}
        return bool(needed - public) and needed <= known

    # Writing.

    def _node(self, name: str | None, action: Expression, *, own_input: bool) -> None:
        output = self._read(action, lenient=own_input or self.builder.is_sent_to(name))
        if library_instance(self.checker.type_of(action), "CompiledStateGraph"):
            return  # The keys that a subgraph does not share stay inside it.
        for update in (*self._updates(action), *members(output)):
            self.write(action, label(action), update)
        for said in returned(self.checker, action) or ():
            if (command := _command(said)) and (goto := command.argument("goto")):
                self._exist(ways(self.checker, goto), action)

    def _updates(self, action: Expression) -> list[Shape]:
        """The dicts that a function is seen to return. Its annotation seldom has their keys."""
        found, typed = [], partial(type_inside, self.checker, action)
        for said in returned(self.checker, action) or ():
            update = command.argument("update") if (command := _command(said)) else said
            if update and (row := literals.display(self.checker, update, typed)):
                found.append(row)
        return found

    def write(self, step: Expression, writer: str, update: Shape) -> None:
        keys, row = _keys(self.state), as_row(update)
        if isinstance(update, Instance) and update.type.fullname in SCALARS:
            found = describe(self.checker, update)
            self.walk.blame(
                step, f'{writer} gives "{found}", but an update is a dict of state keys'
            )
        for key, value in row.fields.items() if row and keys else ():
            assert keys
            if key in keys:
                self._write_value(step, writer, key, value, keys[key])
            elif not any(key in self._signature(each)[0] for _, each in self.builder.nodes()):
                have = f"only {listing(keys)}{suggestion(key, keys)}"
                self.walk.blame(step, f'{writer} writes key "{key}", but the state has {have}')

    def _write_value(
        self, step: Expression, writer: str, key: str, value: Shape, held: Shape
    ) -> None:
        # A reducer may take something else than the key holds: `add_messages` takes plain text.
        named = reducers(self.checker, key)
        is_scalar = all(getattr(each, "args", None) == () for each in members(held))
        if (named <= SYMMETRIC if named else is_scalar) and not self._may_fit(value, held):
            given, wanted = describe(self.checker, value), describe(self.checker, held)
            self.walk.blame(step, f'{writer} writes "{given}" to key "{key}", which is "{wanted}"')

    def _may_fit(self, value: Shape, held: Shape) -> bool:
        """One member of a union is enough, since the function may have ruled out the others."""
        if isinstance(held, Type) and all(map(literal, members(held))):
            held = MayNarrowTo(held)  # Which text a `str` is, only the run can tell.
        return not all(self.walk.needs.require(each, held) for each in members(value))

    # Edges.

    def _router(self, router: Expression | None, paths: Expression | None) -> None:
        if router is None:
            return
        output = self._read(router, lenient=False)
        said = returned(self.checker, router) or []
        if paths is not None:
            table = self.checker.bindings.resolve(paths)
            targets = (
                [value for _, value in table.items] if isinstance(table, nodes.DictExpr) else None
            )
            self._exist(targets or ways(self.checker, table))
            said = [each for each in said if _call(each, SEND)]
        else:
            for name in filter(None, map(literal_text, members(output))):
                self._exists(name, router, router)
        self._exist(said, router)

    def _exist(self, names: Iterable[Expression], source: Expression | None = None) -> None:
        for expr in names:
            name = send.argument("node", 0) if (send := _call(expr, SEND)) else expr
            self._exists(literals.text(self.checker, name), source or expr, source)
            if send and source:
                self._send(send, source)

    def _send(self, send: Call, sender: Expression) -> None:
        """A `Send` often gives only a part of what its node declares: the keys that it reads."""
        name, given = literals.text(self.checker, send.argument("node", 0)), send.argument("arg", 1)
        if name and given and (action := dict(self.builder.nodes()).get(name)):
            read = Row(dict.fromkeys(keys_read(self.checker, action), ANY))
            sent = literals.display(self.checker, given, lambda _: ANY)
            if read.fields and sent and (mismatch := self.walk.needs.require(sent, read)):
                source = f"the Send in {label(sender)}"
                self.walk.blame(sender, explain(self.checker, label(action), source, mismatch))

    def _exists(self, name: object, where: Expression, source: Expression | None) -> None:
        known = self.builder.names()
        if isinstance(name, str) and known and name not in (*known, "__start__", "__end__"):
            who = f"{label(source)} goes to" if source else "the edge names"
            have = f"only {listing(known)}{suggestion(name, known)}"
            self.walk.blame(where, f'{who} "{name}", but the graph has {have}')


def _call(expr: Expression, name: str) -> Call | None:
    return Call(expr, name) if isinstance(expr, CallExpr) and callee_name(expr) == name else None


def _command(expr: Expression) -> Call | None:
    """A `Command(...)` for this graph, and not for its parent."""
    command = _call(expr, COMMAND)
    return None if command is None or "graph" in command.keywords else command

"""A call of a compiled graph, held against the way in which the graph was built."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef
from mypy.types import CallableType, FunctionLike, Instance, get_proper_type

from lcel.mypy.algebra.names import THREADS
from lcel.mypy.algebra.shapes import as_row, is_unknown, members
from lcel.mypy.pipelines import calling
from lcel.mypy.pipelines.graph.state import State, keys_of
from lcel.mypy.pipelines.graph.wiring import Wiring
from lcel.mypy.pipelines.graph.writes import check_write, update_in
from lcel.mypy.pipelines.summary import Demands
from lcel.mypy.pipelines.wording import describe, label, lacking, suggestion
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.builders import Builder
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.key_reads import KeyReads
from lcel.mypy.syntax.statements import method_name, receiver

OPTIONS = ("context", "durability", "interrupt_before", "interrupt_after")


class Compiled:
    """The graph that `expr` stands for, which is of the type `held`."""

    def __init__(self, checker: Checker, expr: Expression, held: Instance) -> None:
        self.checker, self.name, self.held = checker, label(expr), held
        origin = checker.resolve(expr)
        is_seen = isinstance(origin, CallExpr) and method_name(origin) == "compile"
        #: The call of `compile` that made it, if that can be seen.
        self.compiling = (
            Call(origin, "compile") if isinstance(origin, CallExpr) and is_seen else None
        )
        self.state = State(Builder(checker, receiver(origin) if is_seen else expr), held)
        self.walk, self.wiring = self.state.walk, Wiring(self.state)

    def check(self, call: Call, signature: CallableType) -> None:
        self.wiring.breakpoints(call)
        self._keywords(call, signature)
        if call.name in THREADS:
            self._write(call.argument("values", 1), "the update")
            if "update" in call.name and (node := call.argument("as_node", 2)):
                self.wiring.exist([node], "the update is made as")
            self._thread(call, Demands(), needs_a_past=True)
            return
        given = call.argument("input", 0)
        command = given and call_of(self.checker.resolve(given), "Command")
        self._write(command.argument("update") if command else given, "the input")
        self._context(call)
        if not self.state.is_ours:  # Of lcel's graphs, the output has a type that mypy goes by.
            self._output(call)
        awaited = next((each.name for each in self._functions() if each.is_coroutine), "")
        self._thread(
            call, Demands(awaited), needs_a_past=bool(command and command.argument("resume"))
        )

    def _functions(self) -> list[FuncDef]:
        """Those of the nodes that the graph is sure to have."""
        builder = self.state.builder
        steps = [
            node.action for node in builder.nodes if node.action and builder.is_sure(node.call)
        ]
        found = map(self.checker.sources.function, steps)
        return [each for each in found if isinstance(each, FuncDef)]

    def _write(self, given: Expression | None, writer: str) -> None:
        # Without the builder, the graph's other schemas are not known.
        is_known = self.state.builder.made or self.held.args[:1] == self.held.args[2:3]
        if given and is_known and literals.keyed(self.checker, given) is not None:
            update = update_in(self.checker, given)
            is_in_place = self.checker.resolve(given) is given
            shape = literals.value(self.checker, given) if is_in_place else update.shape
            check_write(
                self.state,
                writer,
                update._replace(shape=shape, values=update.values if is_in_place else {}),
            )

    def _keywords(self, call: Call, signature: CallableType) -> None:
        """Every way to run a graph takes the keywords of `stream`, and the `OPTIONS`."""
        stream = get_proper_type(self.checker.member(self.held, "stream").type)
        if call.name in THREADS or "astream_" in call.name or not isinstance(stream, FunctionLike):
            return
        known = [name for each in (signature, *stream.items) for name in each.arg_names if name]
        known += OPTIONS
        for name, value in call.keywords.items():
            # LangGraph takes any keyword, and some old ones still mean something.
            if name not in known and (
                (near := suggestion(name, known, likeness=0.75)) or self.state.is_ours
            ):
                self.walk.blame(value, f'a call of {self.name} takes no keyword "{name}"{near}')

    def _output(self, call: Call) -> None:
        """Check the keys that are read from the state that a call gives, or streams."""
        state, bindings = self.state, self.checker.bindings
        mode = literals.text(self.checker, call.argument("stream_mode"))
        gives_states = mode == "values" or (
            "invoke" in call.name and not call.argument("stream_mode")
        )
        is_plain = not call.is_spread and not {"output_keys", "subgraphs", "version"} & {
            *call.keywords
        }
        if not (gives_states and is_plain and state.builder.made and state.keys):
            return
        made = state.builder.made
        narrowed = "invoke" in call.name and state.class_named(made.argument("output_schema"))
        keys = (narrowed and keys_of(narrowed)) or state.keys
        for read in bindings.expressions:
            if isinstance(read, nodes.IndexExpr) and isinstance(key := read.index, nodes.StrExpr):
                values = [each.value for each in bindings.of(read.base)] or [read.base]
                sources = [
                    each.expr if isinstance(each, nodes.AwaitExpr) else each for each in values
                ]
                is_its = sources == [call.expr] and call.expr not in bindings.changed
                if (
                    is_its
                    and key.value not in (*keys, "__interrupt__")
                    and not self._is_probed(key.value)
                ):
                    self.walk.blame(
                        read,
                        f'{self.name} gives no key "{key.value}", but {lacking(key.value, keys)}',
                    )

    def _is_probed(self, key: str) -> bool:
        """Whether the module asks `key in ...` of anything."""
        tests = (
            each
            for each in self.checker.bindings.expressions
            if isinstance(each, nodes.ComparisonExpr)
        )
        return any(getattr(each.operands[0], "value", None) == key for each in tests)

    def _context(self, call: Call) -> None:
        wanted = self.state.context
        if given := call.argument("context"):
            value = literals.value(self.checker, given)
            if not as_row(members(value)[0]) and self.walk.needs.require(value, wanted):
                types = describe(self.checker, wanted), describe(self.checker, value)
                self.walk.blame(
                    given, '{} needs a context "{}", not "{}"'.format(self.name, *types)
                )
        elif not call.is_spread and calling.is_outermost(self.checker, call.expr):
            for function in filter(self._reads_context, self._functions()):
                problem = f'"{function.name}" reads the context, but the call gives none'
                self.walk.blame(call.expr, f"{problem}; pass context=")

    def _reads_context(self, function: FuncDef) -> bool:
        """Whether it is sure to look inside `runtime.context`."""
        for expr in KeyReads(self.checker.sources, function).sure():
            match getattr(expr, "base", None) or getattr(expr, "expr", None):
                case nodes.MemberExpr(name="context", expr=nodes.NameExpr(name="runtime")):
                    return True
        return False

    def _thread(self, call: Call, demands: Demands, *, needs_a_past: bool) -> None:
        """A checkpointer needs a thread, and only a checkpointer has a past."""
        compiling, written = self.compiling, self.checker.bindings.all
        is_set_later = any(
            each.target.name == "checkpointer" and isinstance(each.target, nodes.MemberExpr)
            for each in written
        )
        if compiling and not compiling.is_spread and not is_set_later:
            saver = compiling.argument("checkpointer", 0)
            if saver and self._is_a_saver(saver):
                demands |= Demands(settings=("thread_id",))
            elif not saver and needs_a_past and calling.is_outermost(self.checker, call.expr):
                remedy = "write compile(checkpointer=InMemorySaver())"
                self.walk.blame(
                    call.expr, f"{self.name} has no checkpointer, so it keeps no thread; {remedy}"
                )
        calling.meets(self.walk, call, demands, config_at=0 if call.name in THREADS else 1)

    def _is_a_saver(self, expr: Expression) -> bool:
        match members(self.checker.type_of(expr)):
            case [Instance() as held]:
                return not is_unknown(held) and held.type.fullname != "builtins.bool"
        return False

"""A `Graph`, from the calls that add to its builder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mypy import nodes
from mypy.literals import literal_hash
from mypy.nodes import CallExpr, Expression
from mypy.types import Instance, NoneType, get_proper_type

from lcel.mypy.algebra.names import END, GAP, START, is_ours
from lcel.mypy.facts.builders import Addition, Builder
from lcel.mypy.facts.effects import ValueOf
from lcel.mypy.facts.flow import answers
from lcel.mypy.facts.records import (
    Channel,
    Compilation,
    Edge,
    Graph,
    Node,
    Router,
    Schema,
    Step,
    Target,
    Value,
)
from lcel.mypy.facts.schemas import UNSEEN, Schemas
from lcel.mypy.facts.steps import Reading, Steps
from lcel.mypy.facts.values import Known
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.redefinitions import plain

BREAKPOINTS = ("interrupt_before", "interrupt_after")


class Readers(NamedTuple):
    """What it takes to read a graph. `subgraph` gives the graph that a node is, if it is one."""

    checker: Checker
    schemas: Schemas
    steps: Steps
    value_of: ValueOf
    subgraph: Callable[[Expression], Graph | None]


class GraphReader:
    """Reads the graph that `builder` adds to. It is of the type `held`, and comes from `origin`."""

    def __init__(
        self, readers: Readers, origin: Expression, held: Instance, builder: Builder
    ) -> None:
        self._readers = readers
        self._checker = readers.checker
        self._sources = readers.checker.sources
        self._origin = origin
        self._held = held
        self._builder = builder
        self._made = call_of(origin, "StateGraph")
        self._nodes: list[tuple[Node, Reading, Schema | None]] = []
        self._routers: list[tuple[Router, Reading]] = []
        self._edges: list[Edge] = []
        self._obstacle: nodes.Context | None = builder.escape if self._made else origin
        self._hides_schemas = bool(self._made and self._made.is_spread)

    def graph(self) -> Graph:
        for addition in self._builder.additions:
            with self._sources.within(addition.frame):
                self._add(addition)
        state = self._schema(0, "state_schema", position=0) or UNSEEN
        given = self._schema(2, "input_schema", "input") or state
        taken = self._schema(3, "output_schema", "output") or state
        # A class in a step's annotation adds its keys to the graph, as the state's class does.
        named = [own or reading.names for _, reading, own in self._nodes]
        named += [reading.names for _, reading in self._routers]
        schemas = distinct([state, given, taken, *filter(None, named)])
        builder = self._builder
        is_finished = bool(builder.compiles or builder.is_returned)
        made = self._shown(state)
        has_all_keys = not self._hides_schemas and not any(each.is_open for each in schemas)
        obstacle = self._obstacle
        if obstacle is None and not is_finished:  # Another module may go on with it.
            obstacle = self._origin
        return Graph(
            where=self._origin,
            is_lcels=is_ours(self._held.type),
            state=state,
            input=given,
            output=taken,
            schemas=schemas,
            channels=first_of_each(schemas),
            has_all_keys=has_all_keys,
            context=self._context(),
            nodes=made,
            edges=self._edges,
            routers=[*self._shown_to_routers(state, made)],
            obstacle=obstacle,
            compilations=[compilation(self._readers, Call(each)) for each in builder.compiles],
            late_additions=builder.late_additions(),
        )

    # Schemas.

    def _schema(self, index: int, *keywords: str, position: int | None = None) -> Schema | None:
        """A class that `StateGraph` is given, by its present or its older keyword."""
        schemas = self._readers.schemas
        if self._made is None:
            return schemas.of(self._held.args[index]) if self._held.args[index:] else None
        for keyword in keywords:
            if written := self._made.argument(keyword, position):
                return schemas.named(written)
        return None

    def _context(self) -> Value | None:
        held = get_proper_type(self._held.args[1]) if self._held.args[1:] else None
        if self._made:
            written = self._made.argument("context_schema", 1)
            held = self._readers.schemas.class_named(written) if written else None
        # A builder that is declared with no context says nothing of it.
        return None if held is None or isinstance(held, NoneType) else Known.of(self._checker, held)

    def _shown(self, state: Schema) -> list[Node]:
        """The nodes, each with the keys that it is shown."""
        sent = self._sent_to()
        has_an_unseen_router = self._has_an_unseen_router()
        found = []
        for node, reading, own in self._nodes:
            may_be_any = None in sent or (bool(sent) and GAP in node.name)
            # Few routers send, so a node that reads a key of the state is taken to be given it.
            if has_an_unseen_router and not any(r.key in state.channels for r in node.step.reads):
                may_be_any = True
            is_sent = node.name in sent or (may_be_any and not self._has_edge_to(node.name))
            sees = None if is_sent else own or reading.names or state
            found.append(node._replace(step=self._readers.steps.shown(node.step, sees)))
        return found

    def _shown_to_routers(self, state: Schema, made: Sequence[Node]) -> Iterator[Router]:
        """A router with no annotation is shown what its node is, and all that its node returned."""
        named = {node.name: own or reading.names for node, reading, own in self._nodes}
        steps = {node.name: node.step for node in made}
        for router, reading in self._routers:
            source = router.source.name or GAP
            sees = reading.names
            if sees is None and source in steps:
                sees = self._with_returned(named[source] or state, steps[source])
            elif sees is None and source == START:
                sees = state
            yield router._replace(step=self._readers.steps.shown(router.step, sees))

    def _with_returned(self, schema: Schema, step: Step) -> Schema:
        if not schema.is_indexed:
            return schema
        updates = [each.update for each in step.exits if not each.is_command]
        returned = (key for update in updates for key in update.writes)
        extra = dict.fromkeys(returned, self._readers.schemas.loose_channel())
        may_return_more = step.effects is not None and any(each.is_open for each in updates)
        is_open = schema.is_open or may_return_more
        return schema._replace(channels={**extra, **schema.channels}, is_open=is_open)

    def _sent_to(self) -> set[str | None]:
        """The nodes that a `Send` may give something else than the state. None stands for any."""
        readings = [each for _, each, _ in self._nodes]
        readings += [each for _, each in self._routers]
        found: set[str | None] = set()
        for reading in readings:
            for way in reading.step.exits:
                found |= {each.name for each in way.targets if each.payload}
        functions = filter(None, (each.function for each in readings))
        # A `Send` may also be made in a helper that no step was seen to return.
        for home in {self._sources.home(each) for each in (self._origin, *functions)}:
            for send in filter(None, (call_of(each, "Send") for each in home.calls)):
                found.add(literals.text(self._checker, send.argument("node", 0)))
        return found

    def _has_an_unseen_router(self) -> bool:
        for router, reading in self._routers:
            is_unseen = reading.function is None
            if is_unseen and any(each.name is None for each in answers(router)):
                return True
        return False

    def _has_edge_to(self, name: str) -> bool:
        return any(edge.target.name == name for edge in self._edges)

    # Calls.

    def _add(self, addition: Addition) -> None:
        call = addition.call
        if any(kind == nodes.ARG_STAR for kind in call.expr.arg_kinds):
            self._obstacle = self._obstacle or call.expr
        elif call.name == "add_node":
            # `**options` may hold an `input_schema`.
            self._hides_schemas |= call.is_spread
            self._add_node(addition, call.argument("node", 0), call.argument("action", 1))
        elif call.name == "add_sequence":
            self._add_sequence(addition)
        elif call.name == "add_edge":
            self._add_edge(addition, call.argument("start_key", 0), call.argument("end_key", 1))
        elif call.name == "set_entry_point":
            self._add_edge(addition, nodes.StrExpr(START), call.argument("key", 0))
        elif call.name == "set_finish_point":
            self._add_edge(addition, call.argument("key", 0), nodes.StrExpr(END))
        elif call.name == "add_conditional_edges":
            self._add_router(addition, call.argument("source", 0), skip=1)
        else:
            self._add_router(addition, nodes.StrExpr(START), skip=0)

    def _add_node(
        self, addition: Addition, named: Expression | None, action: Expression | None
    ) -> str:
        call = addition.call
        names = self._names(named) if action else [self._own_name(named)]
        action = action or named
        if action is None or GAP in names:
            self._obstacle = self._obstacle or call.expr
        if action is None:
            return GAP
        written = call.argument("input_schema") or call.argument("input")
        own = self._readers.schemas.named(written) if written else None
        readings = self._readers.steps.read(action)
        subgraph = self._readers.subgraph(action)
        is_sure = addition.is_sure and len(names) == len(readings) == 1
        for name in names:
            for reading in readings:
                step = reading.step._replace(subgraph=subgraph)
                # This keyword takes the place of the annotation.
                if call.argument("destinations"):
                    step = step._replace(declared_targets=())
                is_deferred = literals.is_set(call.argument("defer"))
                node = Node(name, call.expr, step, is_sure, is_deferred)
                self._nodes.append((node, reading, own))
        return names[0]

    def _own_name(self, action: Expression | None) -> str:
        """The name that a node gets from its function."""
        value = action and self._checker.resolve(action)
        symbol = self._sources.symbol(value) if value else None
        if isinstance(symbol, nodes.FuncDef) or self._sources.as_callee(symbol):
            return plain(symbol.name) if symbol else GAP
        made = call_of(value, "ToolNode")
        return "tools" if made and not made.argument("name") else GAP

    def _add_sequence(self, addition: Addition) -> None:
        call = addition.call
        entries = literals.items(self._checker, call.argument("nodes", 0))
        if entries is None:
            self._obstacle = self._obstacle or call.expr
        added = []
        for entry in entries or ():
            # An entry is a function, or a pair of a name and a function.
            first, *rest = literals.items(self._checker, entry) or [entry]
            second = rest[0] if rest else None
            added.append(Target(entry, self._add_node(addition, first, second)))
        for source, target in pairwise(added):
            self._edges.append(Edge([source], target, call.expr, addition.is_sure))

    def _add_edge(
        self, addition: Addition, start: Expression | None, end: Expression | None
    ) -> None:
        if start is None or end is None:
            return
        joined = literals.items(self._checker, start) or [start]
        sources = [self._target(each) for each in joined]
        self._edges.append(Edge(sources, self._target(end), addition.call.expr, addition.is_sure))

    def _add_router(self, addition: Addition, source: Expression | None, *, skip: int) -> None:
        call = addition.call
        path = call.argument("path", skip)
        table = call.argument("path_map", skip + 1)
        if source is None or path is None:
            return
        paths = None if table is None else self._paths(table)
        readings = self._readers.steps.read(path)
        is_sure = addition.is_sure and len(readings) == 1
        # A factory's arguments may rule out some of its router's answers.
        is_made = any(isinstance(each, CallExpr) for each in (path, self._checker.resolve(path)))
        is_a_trial = self._sources.home(path).has_tests  # It wires only the routes that it tries.
        for reading in readings:
            router = Router(
                self._target(source),
                reading.step,
                paths,
                call.expr,
                is_sure,
                has_settings=is_made or is_a_trial,
                is_shared=self._serves_others(path),
            )
            self._routers.append((router, reading))

    def _serves_others(self, router: Expression) -> bool:
        """Whether a function is also the router of another graph in its module."""
        home = self._sources.home(router)
        own = {each.call.expr for each in self._builder.additions}
        for mention in home.mentions(home.symbol(router)):
            call = home.control.parent(mention)
            if isinstance(call, CallExpr) and call.callee is not mention and call not in own:
                return True
        return False

    def _paths(self, table: Expression) -> dict[str, Target]:
        entries = self._sources.entries(table)
        if entries is not None:
            # A key that is no text, such as `True`, gets a name that no answer has.
            keys = [self._key(key) or f"{GAP}{index}" for index, (key, _) in enumerate(entries)]
            return {key: self._target(value, table) for key, (_, value) in zip(keys, entries)}
        listed = elements(self._sources, table)
        found = {} if listed.is_complete else {GAP: Target(table, None)}
        for item, frame in listed.found:
            with self._sources.within(frame):
                target = self._target(item, table)
            found[target.name or GAP] = target
        return found

    def _key(self, key: Expression) -> str | None:
        return literals.text(self._checker, key)

    def _target(self, written: Expression, near: Expression | None = None) -> Target:
        # A constant from another module is blamed where it is used.
        is_elsewhere = near and self._sources.home(written) is not self._sources.home(near)
        where = near if near and is_elsewhere else written
        name = self._key(written)
        return Target(where, name, given=None if name else self._readers.value_of(written))

    def _names(self, written: Expression | None) -> list[str]:
        """Each name that an expression may give to a node, with gaps."""
        if written is None:
            return [GAP]
        found = []
        for value, frame in self._sources.follow(written):
            with self._sources.within(frame):
                found.append(literals.text_with_gaps(self._checker, value))
        return [*dict.fromkeys(found)]


def unseen_graph(where: nodes.Context) -> Graph:
    """What holds for any graph."""
    return Graph(
        where=where,
        is_lcels=False,
        state=UNSEEN,
        input=UNSEEN,
        output=UNSEEN,
        schemas=[],
        channels={},
        has_all_keys=False,
        context=None,
        nodes=[],
        edges=[],
        routers=[],
        obstacle=where,
        compilations=[],
    )


def compilation(readers: Readers, call: Call, position: int | None = 0) -> Compilation:
    """A call that is given a checkpointer and breakpoints."""
    checker = readers.checker
    saver = call.argument("checkpointer", position)
    home = checker.sources.home(call.expr)
    # Some programs set `graph.checkpointer` once a database is open.
    attributes = (each for each in home.attributes_named("checkpointer") if not home.symbol(each))
    is_set_later = any(_is_set(checker, each) for each in attributes)
    has_checkpointer: bool | None = None
    if saver and _is_a_saver(checker, saver):
        has_checkpointer = True
    elif not (saver or call.is_spread or is_set_later):
        has_checkpointer = False
    stops = [each for _, each in breakpoints(checker, call)]
    return Compilation(
        call.expr, has_checkpointer, stops, readers.value_of(saver) if saver else None
    )


def breakpoints(checker: Checker, call: Call) -> Iterator[tuple[str, Target]]:
    for keyword in BREAKPOINTS:
        for name in literals.items(checker, call.argument(keyword)) or ():
            yield keyword, Target(name, literals.text(checker, name))


def _is_set(checker: Checker, attribute: Expression) -> bool:
    statement = checker.sources.home(attribute).control.parent(attribute)
    return isinstance(statement, nodes.AssignmentStmt) and attribute in statement.lvalues


def _is_a_saver(checker: Checker, expr: Expression) -> bool:
    if default := _default_of(checker, expr):
        return _is_a_saver(checker, default)
    held = get_proper_type(checker.known_type(expr))
    if not isinstance(held, Instance) or held.type.fallback_to_any:
        return False
    # `checkpointer=True` takes the parent's, and that may have none.
    return held.type.fullname not in ("builtins.bool", "builtins.object")


def _default_of(checker: Checker, expr: Expression) -> Expression | None:
    """The `default` of `given or default`, or of `if given is None: given = default`."""
    home = checker.sources.home(expr)
    value = checker.resolve(expr)
    if isinstance(value, nodes.OpExpr) and value.op == "or":
        return value.right
    for binding in home.reaching(expr):
        for statement in home.control.upwards(binding.target):
            if isinstance(statement, nodes.IfStmt) and _tests_for_none(statement.expr[0], expr):
                return binding.value if binding.value is not expr else None
    return None


def _tests_for_none(test: Expression, name: Expression) -> bool:
    match test:
        case nodes.ComparisonExpr(operators=["is"], operands=[tested, none]) if is_none(none):
            return literal_hash(tested) == literal_hash(name)
        case nodes.UnaryExpr(op="not", expr=tested):
            return literal_hash(tested) == literal_hash(name)
    return False


def distinct(schemas: Iterable[Schema]) -> list[Schema]:
    return [*{id(each): each for each in schemas}.values()]


def first_of_each(schemas: Iterable[Schema]) -> Mapping[str, Channel]:
    """A second schema that names a key does not change its type, or take its reducer away."""
    found: dict[str, Channel] = {}
    for schema in schemas:
        for key, channel in schema.channels.items():
            found.setdefault(key, channel)
    return found

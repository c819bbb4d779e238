"""An agent's middleware: the keys that each adds to the state, and its hooks."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression, TypeInfo
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.algebra.names import library_base, library_name
from lcel.mypy.facts.graphs import Readers
from lcel.mypy.facts.records import NODE_HOOKS, Hook, Schema, Target, Where
from lcel.mypy.facts.schemas import UNSEEN
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.collections import Elements, elements
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.sources import Callee, Sources

WRAPPING_HOOKS = ("wrap_model_call", "wrap_tool_call")


class Middleware:
    """Gathers what it is given to read. The `obstacle` is some that could not be read."""

    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        self._checker = readers.checker
        self._sources = readers.checker.sources
        self.schemas: list[Schema] = []
        self.hooks: list[Hook] = []
        self.classes: list[Target] = []
        self.obstacle: Expression | None = None

    def read_list(self, given: Expression | None) -> None:
        listed = elements(self._sources, given) if given else Elements([])
        if not listed.is_complete:
            self._lose(given)
        for item, frame in listed.found:
            with self._sources.within(frame):
                for value, inner in self._sources.follow(item):
                    with self._sources.within(inner):
                        self._read(item, value, listed.is_exact)

    def _read(self, item: Expression, value: Expression, is_sure: bool) -> None:
        made = self._sources.class_of(value) if isinstance(value, CallExpr) else None
        symbol = self._sources.symbol(value)
        if made and library_base(made, "AgentMiddleware"):
            self.read_class(item, made, is_sure)
        elif not self._read_function(item, symbol) and getattr(value, "name", "") != "None":
            self._lose(item)

    def read_class(self, item: Where, info: TypeInfo, is_sure: bool) -> None:
        name = plain(info.name)
        # Two middleware clash by their `name`, which is the class's unless it is overridden.
        namer = info.get_containing_type_info("name")
        goes_by_class = namer is not None and library_name(namer.fullname) == "AgentMiddleware"
        self.classes.append(Target(item, name if is_sure and goes_by_class else None))
        self.schemas += self._state_of(info)
        for hook in (*NODE_HOOKS, *WRAPPING_HOOKS):
            for method in (hook, f"a{hook}"):
                if callee := self._sources.method(info, method):
                    self._add_hook(item, name, method, callee)

    def _read_function(self, item: Expression, symbol: nodes.SymbolNode | None) -> bool:
        """Read a function that a decorator such as `@before_model` makes into middleware."""
        function = self._sources.definition(symbol)
        hook = hook_of(self._sources, function) if function else None
        if function is None or hook is None:
            return False
        decorator = _outermost_decorator(self._sources, function)
        call = Call(decorator, hook) if isinstance(decorator, CallExpr) else None
        if call and (written := call.argument("state_schema")):
            self.schemas.append(self._readers.schemas.named(written))
        method = f"a{hook}" if function.is_coroutine else hook
        self._add_hook(item, plain(function.name), method, self._sources.undecorated(function))
        return True

    def _state_of(self, info: TypeInfo) -> list[Schema]:
        """The class that a middleware has as its `state_schema`."""
        owner = info.get_containing_type_info("state_schema")
        if owner is None or library_name(owner.fullname) == "AgentMiddleware":
            return [UNSEEN] if info.fallback_to_any else []
        home = self._sources.any_module(owner.module_name)
        field = owner.names["state_schema"].node
        values = home.assigning(field) if home and isinstance(field, nodes.Var) else []
        return [self._readers.schemas.named(each.value) for each in values] or [UNSEEN]

    def _add_hook(self, item: Where, owner: str, name: str, callee: Callee) -> None:
        function = callee.function
        step = self._readers.steps.of_function(f'"{owner}.{name}"', item, callee).step
        if not function.info:  # A decorator calls its function by position.
            step = step._replace(unfilled=())
        places = (way.where for way in step.exits)
        final = [each for each in places if self._follows_no_tool_call(each)]
        self.hooks.append(Hook(owner, name, step, self._jumps(function), function, final))

    def _follows_no_tool_call(self, place: Where) -> bool:
        tests = self._sources.home(place).control.failed_tests(place)
        parts = (part for each in tests for part in get_subexpressions(self._checker.resolve(each)))
        names = (getattr(each, "name", None) or getattr(each, "value", None) for each in parts)
        return "tool_calls" in names

    def _jumps(self, function: nodes.FuncItem) -> list[str] | None:
        decorated = self._sources.home(function).control.parent(function)
        if not isinstance(decorated, nodes.Decorator):
            return []
        for decorator in decorated.decorators:
            call = Call(decorator) if isinstance(decorator, CallExpr) else None
            if call and (given := call.argument("can_jump_to")):
                listed = literals.items(self._checker, given) or ()
                names = [literals.text(self._checker, each) for each in listed]
                return [*filter(None, names)] if names and all(names) else None
        return []

    def _lose(self, where: Expression | None) -> None:
        self.obstacle = self.obstacle or where
        self.schemas.append(UNSEEN)


def hook_of(sources: Sources, function: nodes.FuncDef) -> str | None:
    """The hook that a decorator such as `@before_model` makes of a function."""
    decorator = _outermost_decorator(sources, function)
    named = decorator.callee if isinstance(decorator, CallExpr) else decorator
    hook = library_name(getattr(named, "fullname", ""))
    return hook if hook in (*NODE_HOOKS, *WRAPPING_HOOKS, "dynamic_prompt") else None


def _outermost_decorator(sources: Sources, function: nodes.FuncDef) -> Expression | None:
    decorated = sources.home(function).control.parent(function)
    decorators = decorated.decorators if isinstance(decorated, nodes.Decorator) else []
    return decorators[0] if decorators else None

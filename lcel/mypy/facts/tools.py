"""Tools: those that a step runs, and those that it offers to a model."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef, FuncItem
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.algebra.names import RUNNING, library_instance
from lcel.mypy.algebra.shapes import ANY, Each
from lcel.mypy.facts.effects import (
    Exits,
    ValueOf,
    effects_of,
    needs_context,
    reads_through_the_runtime,
)
from lcel.mypy.facts.records import A_TOOL, Exit, Read, Step, Update, Write
from lcel.mypy.facts.values import Known
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.calls import Call, last_step
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.makers import loads_mcp_tools
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import method_name, receiver


class Tools:
    def __init__(self, checker: Checker, value_of: ValueOf) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._value_of = value_of

    def step(self, listed: Expression, where: Expression) -> Step:
        """A step that runs tools. They answer in `messages`, and may write more by `Command`."""
        items = elements(self._sources, listed)
        names = [self._tool_name(each.expr) for each in items.found]
        unknown = Known.of(self._checker, ANY)
        answer = Write("messages", where, Known.of(self._checker, Each(ANY)))
        exits = [Exit(where, unknown, Update(where, {"messages": answer}))]
        is_open = not items.is_complete
        reads: list[Read] = []
        reads_context = False
        async_name = self._from_an_mcp_server(listed)
        for tool, _ in items.found:
            function = self._sources.definition(self._sources.symbol(self._checker.resolve(tool)))
            if function:
                found = Exits(self._checker, self._value_of).of_function(function)
                exits += [each for each in found if each.is_command]
                reads += self._of_the_injected_state(function)
                reads_context |= needs_context(self._sources, function)
            if function and function.is_coroutine:
                async_name = plain(function.name)
            # A tool that cannot be seen may return a `Command`.
            is_open |= function is None
        if is_open:
            exits.append(Exit(where, unknown, Update(where, is_open=True)))
        if "func" in self._sources.home(listed).attributes_set:
            async_name = ""  # The program gives its tools a sync form afterwards.
        are_known = items.is_complete and all(names)
        tools = frozenset(filter(None, names)) if are_known else None
        step = Step(A_TOOL, where, None, None, exits, reads, async_name=async_name, tools=tools)
        return step._replace(needs_context=reads_context)

    def _of_the_injected_state(self, tool: FuncDef) -> list[Read]:
        """What a tool reads of its `runtime.state` or `InjectedState`. It may never be called."""
        found = reads_through_the_runtime(self._sources, tool)
        for parameter in tool.arguments:
            marks = getattr(parameter.type_annotation, "args", ())
            if any(getattr(each, "name", None) == "InjectedState" for each in marks):
                callee = self._sources.undecorated(tool)
                found += effects_of(self._checker, self._value_of, callee, parameter.variable).reads
        return [each._replace(is_sure=False) for each in found]

    def _from_an_mcp_server(self, listed: Expression) -> str:
        """The call that gets these tools from an MCP server, if one does."""
        for value, _ in self._sources.follow(listed):
            if loads_mcp_tools(self._sources, value):
                return code(value)
        return ""

    def offered_by(self, function: FuncItem) -> dict[str, Expression]:
        """The tools that are bound to the models which a function calls."""
        found = {}
        for call in get_subexpressions(function.body):
            for tool in self._bound_for(call):
                if name := self._tool_name(tool):
                    found[name] = tool
        return found

    def _bound_for(self, call: Expression) -> list[Expression]:
        if method_name(call) not in RUNNING:
            return []
        model = last_step(self._sources, receiver(call))
        if not isinstance(model, CallExpr) or method_name(model) != "bind_tools":
            return []
        listed = Call(model, "bind_tools").argument("tools", 0)
        if listed is None:
            return []
        return [each.expr for each in elements(self._sources, listed).found]

    def bare_model(self, function: FuncItem) -> Expression | None:
        """A function's only run, if that is of a model as its constructor made it."""
        runs = [each for each in get_subexpressions(function.body) if method_name(each) in RUNNING]
        if len(runs) != 1:
            return None
        (run,) = runs
        model = last_step(self._sources, receiver(run))
        if not isinstance(model, CallExpr) or not isinstance(run, CallExpr):
            return None
        keywords = {*model.arg_names, *run.arg_names}
        # A function of the user's may bind tools on the way.
        is_users = self._sources.function(model.callee) is not None
        is_made = isinstance(model.callee, nodes.NameExpr) and not is_users
        if not is_made or keywords & {"tools", "model_kwargs"}:
            return None
        value = self._value_of(model)
        is_a_model = isinstance(value, Known) and library_instance(value.type, "BaseChatModel")
        return run if is_a_model else None

    def _tool_name(self, tool: Expression) -> str | None:
        """The name of a function of the user's that serves as a tool."""
        function = self._sources.definition(self._sources.symbol(self._checker.resolve(tool)))
        return plain(function.name) if isinstance(function, FuncDef) else None

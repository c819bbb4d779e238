"""The `Graph` that `create_agent` or `create_react_agent` makes.

Its state joins those of the agent and of each middleware. Each hook is a node, as are its tools.
"""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import FunctionLike, Type, get_proper_type

from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.graphs import Readers, compilation, distinct, unseen_graph
from lcel.mypy.facts.middleware import Middleware
from lcel.mypy.facts.records import (
    STRUCTURED,
    Agent,
    Channel,
    Exit,
    Graph,
    Hook,
    Node,
    Schema,
    Step,
    Update,
    Write,
)
from lcel.mypy.facts.schemas import UNSEEN, instance_of
from lcel.mypy.facts.values import Known
from lcel.mypy.syntax.calls import Call, call_of

DEFAULT_STATES = {
    "create_agent": "langchain.agents.middleware.types.AgentState",
    "create_react_agent": "langgraph.prebuilt.chat_agent_executor.AgentState",
}


class AgentReader:
    def __init__(self, readers: Readers, call: Call) -> None:
        self._readers = readers
        self._call = call
        self._checker = readers.checker
        self._sources = readers.checker.sources

    def graph(self) -> Graph:
        call = self._call
        middleware = Middleware(self._readers)
        middleware.read_list(call.argument("middleware"))
        own = self._own_state()
        hidden = [UNSEEN] if call.is_spread else []
        schemas = distinct([*hidden, *middleware.schemas, own])
        state = self._joined(own, schemas)
        written = call.argument("context_schema")
        context = self._readers.schemas.class_named(written) if written else None
        hooks = [each._replace(step=each.step._replace(sees=state)) for each in middleware.hooks]
        return Graph(
            where=call.expr,
            is_lcels=False,
            state=state,
            input=state,
            output=state,
            schemas=schemas,
            channels=state.channels,
            has_all_keys=not state.is_open,
            context=Known.of(self._checker, context) if context else None,
            nodes=[*self._nodes(state, hooks)],
            edges=[],
            routers=[],
            obstacle=call.expr if call.is_spread else middleware.obstacle,
            compilations=[compilation(self._readers, call, position=None)],
            agent=Agent(call.name, call.keywords, self._keywords(), middleware.classes, hooks),
        )

    def _own_state(self) -> Schema:
        if written := self._call.argument("state_schema"):
            return self._readers.schemas.named(written)
        info = self._checker.defined(DEFAULT_STATES[self._call.name])
        schema = self._readers.schemas.of(instance_of(info)) if info else UNSEEN
        if not self._call.argument("response_format"):
            return schema
        answer = {STRUCTURED: self._readers.schemas.loose_channel()}
        return schema._replace(channels={**answer, **schema.channels})

    def _joined(self, own: Schema, schemas: list[Schema]) -> Schema:
        """The last schema that declares a key decides what it is, and the agent's own is last."""
        channels: dict[str, Channel] = {}
        for schema in schemas:
            channels |= schema.channels
        return own._replace(channels=channels, is_open=any(each.is_open for each in schemas))

    def _keywords(self) -> list[str]:
        maker = get_proper_type(self._checker.type_of(self._call.expr.callee))
        signatures = maker.items if isinstance(maker, FunctionLike) else []
        return [name for each in signatures for name in each.arg_names if name]

    def _structured_response(self, written: Expression) -> Type:
        """An instance of a pydantic model, which may be named inside a strategy."""
        strategy = call_of(written, "ToolStrategy") or call_of(written, "ProviderStrategy")
        schema = strategy.argument("schema", 0) if strategy else written
        held = self._readers.schemas.class_named(schema) if schema else None
        return held if held and self._readers.schemas.of(held).validates else ANY

    def _nodes(self, state: Schema, hooks: list[Hook]) -> Iterator[Node]:
        call = self._call
        steps = self._readers.steps
        unknown = Known.of(self._checker, ANY)
        writes = {"messages": Write("messages", call.expr, unknown)}
        if written := call.argument("response_format"):
            answer = Known.of(self._checker, self._structured_response(written))
            writes[STRUCTURED] = Write(STRUCTURED, call.expr, answer)
        writes = {key: each for key, each in writes.items() if key in state.channels}
        reply = Exit(call.expr, unknown, Update(call.expr, writes))
        model = Step("the model", call.expr, None, state, declared_exits=[reply])
        yield Node("model" if call.name == "create_agent" else "agent", call.expr, model, True)
        if tools := call.argument("tools", 1):
            made = call_of(self._checker.resolve(tools), "ToolNode")
            listed = made.argument("tools", 0) if made else None
            runner = steps.tools.step(listed or tools, tools)._replace(sees=state)
            yield Node("tools", tools, runner, is_sure=False)
        for hook in hooks:
            if hook.is_a_node:
                yield Node(f"{hook.middleware}.{hook.name}", hook.step.where, hook.step, False)
        for keyword in ("prompt", "pre_model_hook", "post_model_hook"):
            if action := call.argument(keyword):
                for step, _, function in steps.read(action):
                    if function and step.effects:
                        yield Node(keyword, action, _as_hook(step, keyword, state), is_sure=False)


def lone_middleware(readers: Readers, definition: nodes.ClassDef) -> Graph:
    """What is known of any agent that this class of middleware is given to."""
    middleware = Middleware(readers)
    middleware.read_class(definition, definition.info, is_sure=True)
    control = readers.checker.sources.here.control
    own = [each for each in middleware.hooks if control.is_inside(each.where, definition)]
    return unseen_graph(definition)._replace(agent=Agent("", {}, [], [], own))


def _as_hook(step: Step, keyword: str, state: Schema) -> Step:
    """A prompt's function gives no update, and a hook may also give `llm_input_messages`."""
    assert step.effects
    exits = [] if keyword == "prompt" else [*map(_without_llm_input, step.effects.exits)]
    effects = step.effects._replace(exits=exits)
    return step._replace(effects=effects, sees=state, declared_targets=())


def _without_llm_input(way: Exit) -> Exit:
    writes = dict(way.update.writes)
    writes.pop("llm_input_messages", None)
    return way._replace(update=way.update._replace(writes=writes))

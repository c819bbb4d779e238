"""The node that runs the tools which a model has asked for, and the router that leads to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from lcel.base.config import Scope, merged
from lcel.concurrency.effects import Program
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import FrozenDict
from lcel.graph.engine.one_tool import Handling, Tool, error_message, parts_of
from lcel.graph.engine.tool_calls import RequestedCall, ToolCalls
from lcel.graph.model.commands import Command
from lcel.llm.conversions import as_message, type_of
from lcel.llm.hidden import Hidden
from lcel.llm.tools import StructuredTool, hidden_arguments, tool_in
from lcel.runtime.operations import Keywords, Operations, from_values


class ToolNode(SerializableStep[Any, Any]):
    """Runs the calls of the model's last message side by side, and answers in their order.

    In a graph, a call that has finished does not run again when the run goes on, whatever has
    become of the others.

    A call that the model got wrong goes back to it as an error. A tool's own error is raised,
    unless `handle_tool_errors` takes it: `True`, its class, or the text to answer with, or a
    function from the error to that text. With `False`, bad arguments are raised too.
    """

    tools: Sequence[Any]
    tags: Sequence[str] | None
    handle_tool_errors: Handling
    messages_key: str

    def __init__(
        self,
        tools: Sequence[Runnable | Callable[..., object] | object],
        *,
        name: str = "tools",
        tags: Sequence[str] | None = None,
        handle_tool_errors: Handling = None,
        messages_key: str = "messages",
    ) -> None:
        if not isinstance(tools, list | tuple):
            raise TypeError(f"Tools come in a list, but got {tools!r}. Write ToolNode([tool]).")
        steps = tuple(map(_as_a_step, tools))
        self._freeze(
            steps,
            tools=steps,
            name=name,
            tags=tags,
            handle_tool_errors=handle_tool_errors,
            messages_key=messages_key,
        )
        if len(self.tools_by_name) < len(steps):
            raise ValueError(f"Two of the tools {steps} share a name, so a call could mean either.")
        for tool in steps:
            if Hidden("ToolRuntime") in hidden_arguments(tool).values():
                raise TypeError(f"{tool!r} takes a ToolRuntime. Take a lcel.graph.Runtime instead.")

    @property
    def tools_by_name(self) -> Mapping[str, Any]:
        return FrozenDict({_name_of(tool): tool for tool in self.tools})

    def _build(self) -> Operations:
        tools = {
            name: Tool(step, self.handle_tool_errors) for name, step in self.tools_by_name.items()
        }
        blocks = any(each.operations.needs_thread for each in tools.values())

        def reply_to(state: object, call: RequestedCall, scope: Scope) -> Program[object]:
            if call["name"] not in tools:
                return error_message(
                    call, f"There is no tool {call['name']!r}. Use one of {[*tools]}."
                )
            if call.get("type") == "invalid_tool_call":
                return error_message(call, f"The arguments cannot be read: {call.get('error')}")
            return (yield from tools[call["name"]].reply_to(call, state, scope))

        def prepared(state: object, scope: Scope) -> ToolCalls:
            calls = _calls(state, self.messages_key)
            if calls is None:
                raise ValueError(f"{self.name} found no message of the model's to answer.")
            # Without an id, a tool would give no message.
            calls = [{**call, "id": call.get("id") or ""} for call in calls]
            scope = merged(scope, {"tags": [*self.tags]}) if self.tags else scope
            return ToolCalls(self, calls, scope, partial(reply_to, state))

        def invoke(state: object, scope: Scope, kwargs: Keywords) -> object:
            return self._update(state, prepared(state, scope).run())

        async def ainvoke(state: object, scope: Scope, kwargs: Keywords) -> object:
            return self._update(state, await prepared(state, scope).arun(blocks))

        return from_values(invoke, ainvoke)._replace(needs_thread=blocks)

    def _update(self, state: object, outputs: list[object]) -> object:
        def update(messages: list[Any]) -> object:
            is_chat = isinstance(state, list) and not _are_calls(state)
            return messages if is_chat else {self.messages_key: messages}

        answers = [answer for output in outputs for answer in parts_of(output)]
        if not any(isinstance(each, Command) for each in answers):
            return update(answers)
        updates: list[object] = []  # One for each, so that the messages stay in the calls' order.
        for each in answers:
            updates.append(each if isinstance(each, Command) else update([each]))
        return updates


def _as_a_step(tool: Any) -> Runnable:
    return tool if is_runnable(tool) else StructuredTool(tool)


def _name_of(step: Any) -> str:
    """The name of the tool inside, unless a wrapper was given one."""
    renamed = getattr(step, "config", None)
    if isinstance(renamed, Mapping) and "run_name" in renamed:
        return str(renamed["run_name"])
    return str(getattr(step, "name", None) or tool_in(step).get_name())


def tools_condition(state: object, messages_key: str = "messages") -> Literal["tools", "__end__"]:
    """A router: to the node "tools" if the last message asks for one, and otherwise to the end."""
    return "tools" if _calls(_chat(state, messages_key)[-1:], messages_key) else "__end__"


def _chat(state: object, key: str) -> Sequence[Any]:
    held = state.get(key) if isinstance(state, Mapping) else getattr(state, key, state)
    if not isinstance(held, list | tuple) or not held:
        raise ValueError(f"The state has no messages under {key!r}. Pass messages_key= for them.")
    return held


def _are_calls(items: Sequence[object]) -> bool:
    return all(isinstance(each, dict) and each.get("type") == "tool_call" for each in items)


def _calls(state: object, key: str) -> Sequence[RequestedCall] | None:
    """The calls in the model's last message, unreadable ones too. A `Send` may bring only them."""
    chat = _chat(state, key)
    if _are_calls(chat):
        return chat
    reply: Any
    for reply in map(as_message, reversed(chat)):
        if type_of(reply) != "ai":
            continue
        unreadable = [{**each, "type": "invalid_tool_call"} for each in reply.invalid_tool_calls]
        return [*reply.tool_calls, *unreadable]
    return None

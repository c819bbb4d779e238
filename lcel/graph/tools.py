"""The node that runs the tools which a model has asked for, and the router that leads to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from traceback import walk_tb
from typing import Any, Literal, TypeAlias, get_args

from lcel.base.config import Scope, merged
from lcel.base.frozen import thawed
from lcel.combinators.remote import on_executor
from lcel.concurrency.effects import Effect, Program
from lcel.concurrency.locations import locate
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Errors, Runnable, is_runnable
from lcel.core.shapes import FrozenDict
from lcel.graph.engine.calls import Call, ToolCalls
from lcel.graph.engine.mixing import is_their_pause
from lcel.graph.engine.runtime import get_runtime, get_store
from lcel.graph.engine.stacks import current_tool
from lcel.graph.model.commands import Command, adopted
from lcel.llm.conversions import as_message, type_of
from lcel.llm.hidden import Hidden
from lcel.llm.hints import hints_of
from lcel.llm.messages import ToolMessage
from lcel.llm.tools import StructuredTool, hidden_arguments, tool_in
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Operations, from_values

Handling: TypeAlias = bool | str | Errors | Callable[[Any], str] | None


class ToolNode(SerializableStep[Any, Any]):
    """Runs the calls of the model's last message side by side, and answers in their order.

    In a graph, a call that has finished never runs again, whatever becomes of the others.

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
        steps = tuple(each if is_runnable(each) else StructuredTool(each) for each in tools)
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
            name: _Tool(step, self.handle_tool_errors) for name, step in self.tools_by_name.items()
        }
        blocks = any(each.operations.needs_thread for each in tools.values())

        def answer(state: object, call: Call, scope: Scope) -> Program[object]:
            if call["name"] not in tools:
                return _error(call, f"There is no tool {call['name']!r}. Use one of {[*tools]}.")
            if call.get("type") == "invalid_tool_call":
                return _error(call, f"The arguments cannot be read: {call.get('error')}")
            return (yield from tools[call["name"]].answer(call, state, scope))

        def prepared(state: object, scope: Scope) -> ToolCalls:
            calls = _calls(state, self.messages_key)
            if calls is None:
                raise ValueError(f"{self.name} found no message of the model's to answer.")
            # Without an id, a tool would give no message.
            calls = [{**call, "id": call.get("id") or ""} for call in calls]
            scope = merged(scope, {"tags": [*self.tags]}) if self.tags else scope
            return ToolCalls(calls, scope, partial(answer, state))

        def invoke(state: object, scope: Scope, kwargs: Keywords) -> object:
            return self._update(state, prepared(state, scope).run())

        async def ainvoke(state: object, scope: Scope, kwargs: Keywords) -> object:
            return self._update(state, await prepared(state, scope).arun(blocks))

        return from_values(invoke, ainvoke)._replace(needs_thread=blocks)

    def _update(self, state: object, outputs: list[object]) -> object:
        def update(messages: list[Any]) -> object:
            is_chat = isinstance(state, list) and not _are_calls(state)
            return messages if is_chat else {self.messages_key: messages}

        answers = [answer for output in outputs for answer in _parts(output)]
        if any(isinstance(each, Command) for each in answers):
            return [each if isinstance(each, Command) else update([each]) for each in answers]
        return update(answers)


class _Tool:
    """One tool of a `ToolNode`, in whatever wrappers."""

    def __init__(self, step: Runnable, handling: Handling) -> None:
        self._step, self._handling = step, handling
        self._tool, self.operations = tool_in(step), operations(step)
        self._hidden, self._handled = hidden_arguments(step), _handled(handling)

    def answer(self, call: Call, state: object, scope: Scope) -> Program[object]:
        step = on_executor(self._step) if "executor" in scope else self.operations
        request = {**call, "type": "tool_call", "args": self._supplied(call["args"], state)}
        current_tool.set(self._tool)
        try:
            output = yield Effect(step.invoke, step.ainvoke, request, scope, NO_KEYWORDS)
        except Exception as error:
            if (text := self._text_for(error, call)) is not None:
                return _error(call, text)
            locate(error, f"tool {call['name']!r}")
            raise
        output = [*map(adopted, output)] if type(output) is list else adopted(output)
        _require_an_answer(call, output)
        return output

    def _supplied(self, given: Any, state: Any) -> object:
        """The arguments, with those that the graph fills in. No model may set a hidden one."""
        if not isinstance(given, Mapping):
            return given
        args = {key: thawed(value) for key, value in given.items() if key not in self._hidden}
        for key, (source, field) in self._hidden.items():
            if source == "store":
                args[key] = get_store()
            elif source == "Runtime":
                args[key] = get_runtime()
            elif source == "state" and not field:
                args[key] = state
            elif source == "state" and field:
                args[key] = state[field] if isinstance(state, Mapping) else getattr(state, field)
        return args

    def _text_for(self, error: Exception, call: Call) -> str | None:
        """What to tell the model, unless the error is to be raised."""
        handling = self._handling
        if handling is None:
            return _complaint(error) if self._is_about_the_arguments(error, call) else None
        if is_their_pause(error) or not isinstance(error, self._handled):
            return None
        if callable(handling) and not isinstance(handling, type):
            return str(handling(error))
        if isinstance(handling, str):
            return handling
        if self._is_about_the_arguments(error, call) and hasattr(error, "errors"):
            return f"Error: {_complaint(error)}"
        return f"Error: {error!r}"

    def _is_about_the_arguments(self, error: Exception, call: Call) -> bool:
        """Each tool checks its own. An error of that check must not be taken for the function's."""
        if type(self._tool) is StructuredTool:
            return bool(getattr(error, "tool_call_id", None) == call["id"])
        # LangChain raises both alike, so only the way that it came tells.
        for frame, _ in walk_tb(error.__traceback__):
            is_ours = frame.f_globals.get("__name__", "").startswith("lcel.")
            if frame.f_code.co_name in ("_run", "_arun") and not is_ours:
                return False
            if frame.f_code.co_name == "_to_args_and_kwargs":
                return True
        return False


def _complaint(error: Exception) -> str:
    """Pydantic's own text quotes its whole input, hidden arguments included."""
    problems = getattr(error, "errors", None)
    if not callable(problems):
        return str(error)
    lines = (
        f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in problems()
    )
    return "\n".join(lines)


def _name_of(step: Any) -> str:
    """That of the tool inside, unless a wrapper was given one."""
    renamed = getattr(step, "config", None)
    if isinstance(renamed, Mapping) and "run_name" in renamed:
        return str(renamed["run_name"])
    return str(getattr(step, "name", None) or tool_in(step).get_name())


def _parts(output: object) -> Sequence[object]:
    """A tool may give several commands and messages."""
    return output if type(output) is list else [output]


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


def _calls(state: object, key: str) -> Sequence[Call] | None:
    """Those of the model's last message, unreadable ones too. A `Send` may bring just the calls."""
    if _are_calls(chat := _chat(state, key)):
        return chat
    replies: Any = (each for each in map(as_message, reversed(chat)) if type_of(each) == "ai")
    for reply in replies:
        unreadable = [{**each, "type": "invalid_tool_call"} for each in reply.invalid_tool_calls]
        return [*reply.tool_calls, *unreadable]
    return None


def _require_an_answer(call: Call, output: object) -> None:
    """A server refuses a chat in which a call has no answer."""
    commands = [each for each in _parts(output) if isinstance(each, Command)]
    is_ours = commands and all(each.graph is None for each in commands)
    if is_ours and repr(call["id"]) not in repr(output):  # A message has many forms.
        raise ValueError(
            f"The tool {call['name']} gives a Command that leaves its call unanswered. Put "
            "ToolMessage(text, tool_call_id=...) among the messages of its update."
        )


def _handled(handling: Handling) -> tuple[Any, ...]:
    """The classes of the errors to answer with. A function says them in its annotation."""
    if not handling or isinstance(handling, type | tuple | list):
        return (handling,) if isinstance(handling, type) else (*(handling or ()),)
    hints = hints_of(handling) if callable(handling) else {}
    taken = next((hint for name, hint in hints.items() if name != "return"), Exception)
    return get_args(taken) or (taken,)


def _error(call: Call, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")

"""The node that runs the tools which a model has asked for, and the router that leads to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, get_args, get_type_hints

from returns.result import Failure, Success

from lcel.combinators.function import RunnableLambda
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Errors, Runnable, is_runnable
from lcel.core.shapes import FrozenDict
from lcel.extend import Evaluate, Keywords, Operations, Planning, operations, planned, unwrap
from lcel.graph.engine.runtime import get_store
from lcel.graph.model.commands import Command
from lcel.llm import foreign
from lcel.llm.conversions import as_message, type_of
from lcel.llm.messages import ToolMessage
from lcel.llm.tools import StructuredTool

Call: TypeAlias = Mapping[str, Any]
Handling: TypeAlias = bool | str | Errors | Callable[[Any], str] | None


class ToolNode(SerializableStep[Any, Any]):
    """Runs the calls of the model's last message as a batch, and answers in their order.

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
            if "ToolRuntime" in (getattr(hint, "__name__", "") for hint in _hidden(tool).values()):
                raise TypeError(f"{tool!r} takes a ToolRuntime. Call get_runtime() in it instead.")

    @property
    def tools_by_name(self) -> Mapping[str, Any]:
        return FrozenDict({tool.get_name(): tool for tool in self.tools})

    def _build(self) -> Operations:
        tools, handled = self.tools_by_name, _handled(self.handle_tool_errors)

        def run_tool(call: Call) -> Any:
            if problem := self._mistake(call, tools):
                return _error(call, problem)
            return tools[call["name"]]

        router: Runnable = RunnableLambda(run_tool).with_config(tags=[*(self.tags or ())])
        each = operations((router.as_result(*handled) if handled else router).map())

        def plan(state: object, kwargs: Keywords) -> Planning:
            calls = _calls(state, self.messages_key)
            if calls is None:
                raise ValueError(f"{self.name} found no message of the model's to answer.")
            calls = [_supplied(call, tools.get(call["name"]), state) for call in calls]
            outputs = unwrap((yield from Evaluate(each, calls)))
            answers = [*map(self._answer, calls, outputs)] if handled else outputs
            for call, answer in zip(calls, answers):
                _require_an_answer(call, answer)
            return Success(self._update(state, answers))

        return planned(plan, [each])

    def _mistake(self, call: Call, tools: Mapping[str, Any]) -> str | None:
        if call["name"] not in tools:
            return f"There is no tool {call['name']!r}. Use one of {[*tools]}."
        if call.get("type") == "invalid_tool_call":
            return f"The arguments cannot be read: {call.get('error')}"
        tool = tools[call["name"]]
        try:
            if type(tool) is StructuredTool:
                tool._arguments.checked(call["args"], dict, call["id"])
            elif isinstance(schema := getattr(tool, "tool_call_schema", None), type):
                schema.model_validate(call["args"])  # type: ignore[attr-defined]
        except ValueError as error:
            if self.handle_tool_errors is not None:
                raise
            return str(error)
        return None

    def _answer(self, call: Call, result: Any) -> object:
        if not isinstance(result, Failure):
            return result.unwrap()
        error, handling = result.failure(), self.handle_tool_errors
        if callable(handling) and not isinstance(handling, type):
            return _error(call, handling(error))
        return _error(call, handling if isinstance(handling, str) else f"Error: {error!r}")

    def _update(self, state: object, answers: list[Any]) -> object:
        def update(messages: list[Any]) -> object:
            is_chat = isinstance(state, list) and not _are_calls(state)
            return messages if is_chat else {self.messages_key: messages}

        if any(isinstance(each, Command) for each in answers):
            return [each if isinstance(each, Command) else update([each]) for each in answers]
        return update(answers)


def tools_condition(state: object, messages_key: str = "messages") -> Literal["tools", "__end__"]:
    """A router: to the node "tools" if the last message asks for one, and otherwise to the end."""
    return "tools" if _calls(_chat(state, messages_key)[-1:], messages_key) else "__end__"


def _chat(state: object, key: str) -> Sequence[Any]:
    held = state.get(key) if isinstance(state, Mapping) else getattr(state, key, state)
    if not isinstance(held, list | tuple) or not held:
        raise ValueError(f"The state has no messages under {key!r}. Pass messages_key= for them.")
    return held


def _are_calls(items: Sequence[object]) -> bool:
    return all(type(each) is dict and each.get("type") == "tool_call" for each in items)


def _calls(state: object, key: str) -> Sequence[Call] | None:
    """Those of the model's last message, unreadable ones too. A `Send` may bring just the calls."""
    if _are_calls(chat := _chat(state, key)):
        return chat
    replies: Any = (each for each in map(as_message, reversed(chat)) if type_of(each) == "ai")
    for reply in replies:
        unreadable = [{**each, "type": "invalid_tool_call"} for each in reply.invalid_tool_calls]
        return [*reply.tool_calls, *unreadable]
    return None


def _hidden(tool: object) -> Mapping[str, Any]:
    """The annotations of the parameters that a model is not told about."""
    if type(tool) is StructuredTool:
        return tool._arguments.hidden
    fields = getattr(getattr(tool, "args_schema", None), "model_fields", {})
    hints = {name: field.rebuild_annotation() for name, field in fields.items()}
    return {name: hint for name, hint in hints.items() if foreign.injection(hint)}


def _supplied(call: Call, tool: object, state: Any) -> Call:
    """The call, with what LangGraph's marks ask for. No model may set a hidden argument."""
    call = {**call, "id": call.get("id") or ""}  # Without one, a tool would give no message.
    if not isinstance(call["args"], Mapping):
        return call
    hidden = _hidden(tool)
    args = {key: value for key, value in call["args"].items() if key not in hidden}
    for key, hint in hidden.items():
        for mark in get_args(hint)[1:]:
            kind, field = getattr(mark, "__name__", type(mark).__name__), getattr(mark, "field", 0)
            if kind == "InjectedStore":
                args[key] = get_store()
            elif kind == "InjectedState":
                row = state if isinstance(state, Mapping) or not field else vars(state)
                args[key] = row[field] if field else state
    return {**call, "args": args}


def _require_an_answer(call: Call, output: object) -> None:
    """A server refuses a chat in which a call has no answer."""
    is_ours = isinstance(output, Command) and output.graph is None
    if is_ours and repr(call["id"]) not in repr(output):  # A message has many forms.
        raise ValueError(
            f"The tool {call['name']} gives a Command that leaves its call unanswered. Put "
            "ToolMessage(text, tool_call_id=...) among the messages of its update."
        )


def _handled(handling: Handling) -> tuple[Any, ...]:
    """The classes of the errors to answer with. A function says them in its annotation."""
    if not handling or isinstance(handling, type | tuple | list):
        return (handling,) if isinstance(handling, type) else (*(handling or ()),)
    hints = get_type_hints(handling) if hasattr(handling, "__annotations__") else {}
    taken = next((hint for name, hint in hints.items() if name != "return"), Exception)
    return get_args(taken) or (taken,)


def _error(call: Call, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")

"""One tool of a `ToolNode`: its arguments, and what becomes of its output or its error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from traceback import walk_tb
from typing import Any, TypeAlias, get_args

from lcel.base.config import Scope
from lcel.base.frozen import thawed
from lcel.base.hints import hints_of
from lcel.combinators.remote import on_executor
from lcel.concurrency.effects import Effect, Program
from lcel.concurrency.locations import locate
from lcel.core.compiled import operations
from lcel.core.runnable import Errors, Runnable
from lcel.graph.engine.mixing import is_their_pause
from lcel.graph.engine.runtime import get_runtime, get_store
from lcel.graph.engine.stacks import current_tool
from lcel.graph.engine.tool_calls import RequestedCall
from lcel.graph.model.commands import Command, adopted
from lcel.llm.messages import ToolMessage
from lcel.llm.tools import StructuredTool, hidden_arguments, tool_in
from lcel.runtime.operations import NO_KEYWORDS, Operations

Handling: TypeAlias = bool | str | Errors | Callable[[Any], str] | None


class Tool:
    """`step` may be the tool in any wrappers, such as a retry."""

    def __init__(self, step: Runnable, handling: Handling) -> None:
        self._step = step
        self._handling = handling
        self._tool = tool_in(step)
        self.operations: Operations = operations(step)
        self._hidden = hidden_arguments(step)
        self._handled = _handled(handling)

    def reply_to(self, call: RequestedCall, state: object, scope: Scope) -> Program[object]:
        step = on_executor(self._step) if "executor" in scope else self.operations
        request = {**call, "type": "tool_call", "args": self._supplied(call["args"], state)}
        current_tool.set(self._tool)
        try:
            output = yield Effect(step.invoke, step.ainvoke, request, scope, NO_KEYWORDS)
        except Exception as error:
            text = self._text_for(error, call)
            if text is not None:
                return error_message(call, text)
            locate(error, f"tool {call['name']!r}")
            raise
        output = [*map(adopted, output)] if type(output) is list else adopted(output)
        _require_an_answer(call, output)
        return output

    def _supplied(self, given: Any, state: Any) -> object:
        """The arguments, with those that the graph fills in. No model may set a hidden one."""
        if not isinstance(given, Mapping):
            return given
        # A message is read-only, and a tool may want to change its arguments.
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

    def _text_for(self, error: Exception, call: RequestedCall) -> str | None:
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

    def _is_about_the_arguments(self, error: Exception, call: RequestedCall) -> bool:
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
    lines = []
    for problem in problems():
        place = ".".join(map(str, problem["loc"])) or "arguments"
        lines.append(f"{place}: {problem['msg']}")
    return "\n".join(lines)


def parts_of(output: object) -> Sequence[object]:
    """A tool may give several commands and messages."""
    return output if type(output) is list else [output]


def _require_an_answer(call: RequestedCall, output: object) -> None:
    """A server refuses a chat in which a call has no answer."""
    commands = [each for each in parts_of(output) if isinstance(each, Command)]
    is_ours = commands and all(each.graph is None for each in commands)
    if is_ours and repr(call["id"]) not in repr(output):  # A message has many forms.
        raise ValueError(
            f"The tool {call['name']} gives a Command that leaves its call unanswered. Put "
            "ToolMessage(text, tool_call_id=...) among the messages of its update."
        )


def _handled(handling: Handling) -> tuple[Any, ...]:
    """The classes of the errors to answer with. A function says them in its annotation."""
    if not handling:
        return ()
    if isinstance(handling, type):
        return (handling,)
    if isinstance(handling, tuple | list):
        return tuple(handling)
    if not callable(handling):  # `True`, or a text.
        return (Exception,)
    taken = next(iter(hints_of(handling).values()), Exception)
    return get_args(taken) or (taken,)  # It may be a union.


def error_message(call: RequestedCall, text: str) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call["id"], name=call["name"], status="error")

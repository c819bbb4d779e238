"""Tools: functions that a model is told about, and may ask to have run."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, Unpack, overload

from typing_extensions import TypedDict

from lcel.base.callbacks import as_manager
from lcel.base.config import (
    Scope,
    with_defaults,
    without_run_identity,
)
from lcel.base.extras import extra
from lcel.base.frozen import frozen
from lcel.base.hints import hints_of
from lcel.base.interop import export_value, their
from lcel.concurrency.offload import in_thread
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import call, children, shape
from lcel.llm import json_slips
from lcel.llm.hidden import Hidden, hidden_by, hidden_fields
from lcel.llm.messages import BaseMessage, ToolMessage
from lcel.llm.openai_forms import is_block
from lcel.runtime.dispatch import CallbackEvent, RunKind
from lcel.runtime.functions import Function, decorated, name_of, split_sync_async
from lcel.runtime.operations import Keywords, Operations, Value, from_values, paired

ArgsSchema: TypeAlias = type | dict[str, Any] | None
ResponseFormat: TypeAlias = Literal["content", "content_and_artifact"]


class StructuredTool(SerializableStep[str | Mapping[str, Any], Any]):
    """What `@tool` gives. `coroutine` is a twin of `func` for the async methods.

    Given a dict of arguments it gives the function's result, and given a model's tool call, the
    `ToolMessage` that answers it. Bad arguments raise `ValueError`, and the function does not run.
    """

    name: str
    description: str
    func: Function | None
    coroutine: Function | None
    return_direct: bool
    """For an agent's loop to read: whether this tool's answer ends the turn."""
    response_format: ResponseFormat
    parse_docstring: bool

    def __init__(
        self,
        func: Function | None = None,
        coroutine: Function | None = None,
        name: str | None = None,
        description: str | None = None,
        *,
        args_schema: ArgsSchema = None,
        return_direct: bool = False,
        response_format: ResponseFormat = "content",
        parse_docstring: bool = False,
    ) -> None:
        from lcel.llm.arguments import Arguments  # This loads pydantic.

        func, coroutine = split_sync_async(func, coroutine, "A tool")
        function = func or coroutine
        if function is None or not (name := name or name_of(function)):
            raise ValueError("A tool needs a function and a name. Write tool('name')(function).")
        docstring = _docstring(function) or _docstring(args_schema)
        summary = docstring
        notes = dict[str, str]()
        if parse_docstring:
            from lcel.llm.docstrings import read_docstring

            summary, notes = read_docstring(docstring)
        if not (description := description or summary):
            raise ValueError(
                f"The tool {name} has no description, so a model cannot know when to call it. "
                "Give the function a docstring, or pass description=."
            )
        self._arguments: Arguments
        self._freeze(
            func=func,
            coroutine=coroutine,
            name=name,
            description=description,
            args_schema=args_schema,
            return_direct=return_direct,
            response_format=response_format,
            parse_docstring=parse_docstring,
            _arguments=Arguments(name, description, function, args_schema, notes),
            _run_kind=_ToolRun({"name": name, "description": description}),
        )

    @classmethod
    def from_function(
        cls,
        func: Function | None = None,
        coroutine: Function | None = None,
        name: str | None = None,
        **options: Unpack[ToolOptions],
    ) -> Self:
        return cls(func, coroutine, name, **options)

    @property
    def args_schema(self) -> Any:
        """The pydantic model of the arguments, or the JSON Schema that was given in its place."""
        return self._arguments.schema

    @property
    def tool_call_schema(self) -> dict[str, Any]:
        """The JSON Schema of the arguments that a model supplies."""
        return deepcopy(self._arguments.json_schema) | {"description": self.description}

    @property
    def args(self) -> dict[str, Any]:
        """The JSON Schema of each argument, by name."""
        return dict(self.tool_call_schema["properties"])

    @property
    def InputType(self) -> Any:
        return dict[str, Any] if isinstance(self.args_schema, dict) else self.args_schema

    if not TYPE_CHECKING:
        # So that a tool passes for LangChain's `BaseTool`. That class takes no virtual subclass,
        # but `isinstance` asks `__class__` too.
        @property
        def __class__(self):
            return their("tools.base", "BaseTool") or type(self)

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """A tool that is a method is bound to its instance, as the method would be."""
        if instance is None or "self" not in self.args:
            return self
        func = self.func and MethodType(self.func, instance)
        coroutine = self.coroutine and MethodType(self.coroutine, instance)
        return self._replace(func=func, coroutine=coroutine)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the function as it was written, with no checks and no run."""
        function = self.func or self.coroutine
        assert function is not None
        return function(*args, **kwargs)

    def bind(self, **kwargs: Any) -> Runnable[str | Mapping[str, Any], Any]:
        self._refuse(kwargs)
        return super().bind()

    def _refuse(self, kwargs: Keywords) -> None:
        if kwargs:
            key = min(kwargs)
            raise TypeError(
                f"The tool {self.name} got the keyword {key!r}, but a tool takes its arguments "
                "from its input alone. Put it there, or to fix it and hide it from the model, "
                f"write tool({self.name!r})(functools.partial(function, {key}=...))."
            )

    def _build(self) -> Operations:
        def start(function: Function, value: Value, scope: Scope, kwargs: Keywords) -> Value:
            self._refuse(kwargs)
            given, call_id = _opened(value)
            config = partial(with_defaults, without_run_identity(scope))
            try:
                # The arguments of a call may still be the JSON text that the model wrote.
                if call_id is not None and isinstance(given, str) and given.lstrip()[:1] == "{":
                    given = frozen(json_slips.whole(given))
                args, named = self._arguments.checked(given, config, call_id)
            except ValueError as error:
                vars(error)["tool_call_id"] = call_id  # It tells these from the function's errors.
                raise
            return function(*args, **named)

        def running(function: Function, is_async: bool) -> Operations:
            def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
                return self._answer(start(function, value, scope, kwargs), value, scope)

            async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
                return self._answer(await start(function, value, scope, kwargs), value, scope)

            if is_async:
                return from_values(invoke, ainvoke)
            return from_values(invoke, partial(in_thread, invoke))._replace(needs_thread=True)

        sync = self.func
        twin = self.coroutine
        return paired(sync and running(sync, False), twin and running(twin, True), self.name)

    def _answer(self, result: Any, request: object, scope: Scope) -> object:
        artifact = None
        if self.response_format == "content_and_artifact":
            if not isinstance(result, tuple) or len(result) != 2:
                raise ValueError(
                    f"{self.name} has response_format='content_and_artifact', so it must return "
                    f"a pair (content, artifact), but it returned a {type(result).__name__}."
                )
            result, artifact = result
        _, call_id = _opened(request)
        if call_id is None or _is_an_answer(result):
            return result
        content = as_content(result)
        answer = ToolMessage(content, tool_call_id=call_id, name=self.name, artifact=artifact)
        return export_value(answer) if as_manager(scope.get("callbacks")).foreign else answer

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**shape(self) | changes)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), **shape(self)), ()  # A model made at run time does not pickle.

    def __repr__(self) -> str:
        return call(type(self).__name__, self.func or self.coroutine, name=self.name)


class ToolOptions(TypedDict, total=False):
    description: str | None
    args_schema: ArgsSchema
    return_direct: bool
    response_format: ResponseFormat
    parse_docstring: bool


@overload
def tool(name_or_callable: Function, **options: Unpack[ToolOptions]) -> StructuredTool: ...
@overload
def tool(
    name_or_callable: str | None = None, **options: Unpack[ToolOptions]
) -> Callable[[Function], StructuredTool]: ...
def tool(name_or_callable: Function | str | None = None, **options: Unpack[ToolOptions]) -> Any:
    """Make a tool of a function, whose name, docstring and annotations tell a model how to use it.

    >>> @tool
    ... def double(n: int) -> int:
    ...     '''Double a number.'''
    ...     return 2 * n
    >>> double.invoke({"type": "tool_call", "name": "double", "args": {"n": 4}, "id": "c1"})
    ToolMessage(content='8', name='double', tool_call_id='c1')

    A parameter of the type `RunnableConfig` gets the call's config. `parse_docstring` reads the
    arguments' descriptions from an `Args:` section. With the `response_format`
    "content_and_artifact" the function returns a pair, of which the model sees only the first.
    """

    def decorate(function: Function, name: str | None = None) -> StructuredTool:
        step = StructuredTool(function, None, name, **options)
        decorated(function, "func", "coroutine")
        return step

    if name_or_callable is None or isinstance(name_or_callable, str):
        return partial(decorate, name=name_or_callable)
    return decorate(name_or_callable)


def tool_in(step: Any) -> Any:
    """The tool that `step` is, or else the first one inside its wrappers. With none, `step`."""
    return next(_tools_in(step), step)


def hidden_arguments(step: object) -> dict[str, Hidden]:
    """The keys that a model must not set, in any tool that `step` may run, of either library."""
    found: dict[str, Hidden] = {}
    for each in _tools_in(step):
        found = _hidden_in(each) | found
    return found


def _tools_in(step: Any) -> Iterator[Any]:
    if isinstance(step, (StructuredTool, their("tools.base", "BaseTool"))):
        yield step
    elif is_runnable(step):
        for child in children(step):
            yield from _tools_in(child)


def _hidden_in(one: Any) -> dict[str, Hidden]:
    if isinstance(one, StructuredTool):
        return one._arguments.hidden
    function = getattr(one, "func", None) or getattr(one, "coroutine", None) or one._run
    hints = hints_of(function)
    marks = {key: hidden_by(hint) for key, hint in hints.items()}
    marked = {key: hidden for key, hidden in marks.items() if hidden}
    return hidden_fields(one.args_schema, marked) | marked


def _docstring(thing: object) -> str:
    if isinstance(thing, dict):
        return str(thing.get("description", ""))
    thing = thing.func if isinstance(thing, partial) else thing
    return inspect.cleandoc(thing.__doc__ or "") if thing is not None else ""


def _opened(request: Any) -> tuple[object, str | None]:
    """The arguments in a tool's input, and the id of the call if it is one."""
    match request:
        case {"type": "tool_call", "args": arguments}:
            return arguments, request.get("id")
    return request, None


def _is_an_answer(result: Any) -> bool:
    """A tool may write its own `ToolMessage`, steer a graph with a `Command`, or list several."""
    if isinstance(result, list):
        return any(map(_is_an_answer, result))
    if isinstance(result, BaseMessage):
        return result.type == "tool"
    return hasattr(result, "goto") and hasattr(result, "resume")  # A `Command`, of either library.


def as_content(result: Any) -> Any:
    """Text and content blocks as they are, and anything else as JSON."""
    if type(result) is str:
        return result
    with extra("pydantic"):
        from pydantic_core import to_jsonable_python

    # Not `is_message`, since a record of the tool's own may have a `type` and a `content`.
    if isinstance(result, BaseMessage):
        return result.content
    blocks = result if isinstance(result, list) else ()
    if blocks and all(map(is_block, blocks)):
        return blocks
    try:
        plain = to_jsonable_python(result, fallback=str)
    except ValueError:  # Bytes that are not text, or a value that contains itself.
        return str(result)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


class _ToolRun(RunKind):
    def __init__(self, described: dict[str, str]) -> None:
        self._described = described

    def start(self, name: str, value: Value) -> CallbackEvent:
        given, call_id = _opened(value)
        details = {"inputs": given if isinstance(given, dict) else None, "tool_call_id": call_id}
        return CallbackEvent("on_tool_start", (dict(self._described), str(given)), details)

    def end(self, output: Value) -> CallbackEvent:
        return CallbackEvent("on_tool_end", (output,))

    def error(self, error: BaseException) -> CallbackEvent:
        return CallbackEvent("on_tool_error", (error,))

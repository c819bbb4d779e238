"""What nodes and routers say to the graph, and the errors that it answers with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, NamedTuple, TypeAlias

from typing_extensions import TypeVar

from lcel.base.interop import their
from lcel.concurrency.cancel import Suspended
from lcel.core.shapes import call

START: Final = "__start__"
END: Final = "__end__"
INTERRUPT: Final = "__interrupt__"

Name = TypeVar("Name", bound=str, covariant=True, default=Any)


class InvalidUpdateError(Exception):
    """Something was written that the state cannot take."""


class GraphRecursionError(RecursionError):
    """A run had more to do after `recursion_limit` supersteps."""


class Send(NamedTuple):
    """Run `node` in the next superstep on `arg`, in place of the state."""

    node: str
    arg: Any


Target: TypeAlias = str | Send


class Command(Generic[Name]):
    """From a node: `update` the state and `goto` other nodes. As an input: `resume` a pause.

    With `graph=Command.PARENT`, a subgraph ends, and the graph around it obeys the command.
    """

    __slots__ = ("goto", "graph", "resume", "update")
    PARENT: ClassVar[str] = "__parent__"

    def __init__(
        self,
        *,
        update: Any = None,
        goto: Name | Send | Sequence[Name | Send] | None = None,
        resume: Any = None,
        graph: str | None = None,
    ) -> None:
        if graph not in (None, self.PARENT):
            raise ValueError(f"Got graph={graph!r}. Write graph=Command.PARENT, or leave it out.")
        self.update: Any = update
        self.goto: Name | Send | Sequence[Name | Send] = () if goto is None else goto
        self.resume: Any = resume
        self.graph: str | None = graph

    def _given(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__slots__}
        return {name: each for name, each in fields.items() if each is not None and each != ()}

    if not TYPE_CHECKING:  # A LangChain tool turns an output of any other class into text.

        @property
        def __class__(self):
            return their("messages.tool", "ToolOutputMixin") or type(self)

    def __reduce__(self) -> tuple[object, ...]:
        # By default, pickle would go by the `__class__` above.
        return partial(type(self), **self._given()), ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Command) and other._given() == self._given()

    def __repr__(self) -> str:
        return call("Command", **self._given())


class Overwrite(NamedTuple):
    """As a key's value in an update, it replaces what is there, and goes past the reducer."""

    value: Any


class Interrupt(NamedTuple):
    """A question that a node is waiting on. `Command(resume={id: answer})` answers it."""

    value: Any
    id: str
    response_schema: dict[str, Any] | None = None
    """The JSON Schema of the answer, if `interrupt` was given its type."""


# These two unwind a node. They are no `Exception`, so nothing retries them or falls back.


class Paused(Suspended):
    """The node waits for `questions`, or if there are none, at a breakpoint of a subgraph."""

    def __init__(self, *questions: Interrupt) -> None:
        self.questions = questions

    @classmethod
    def together(cls, pauses: Iterable[Paused]) -> Paused:
        return cls(*(question for each in pauses for question in each.questions))


class ParentCommand(BaseException):
    """A subgraph has ended with commands for its parent."""

    def __init__(self, *commands: Command) -> None:
        self.commands: list[Command[Any]] = [
            Command[Any](update=each.update, goto=each.goto) for each in commands
        ]


def adopted(value: Any) -> Any:
    """LangGraph's `Command`, `Send` or `Overwrite` as ours. Anything else stays as it is."""
    if type(value).__module__ != "langgraph.types":
        return value
    match type(value).__name__:
        case "Command":
            goto = value.goto
            goto = [*map(adopted, goto)] if isinstance(goto, list | tuple) else adopted(goto)
            return Command(
                update=value.update, goto=goto or (), resume=value.resume, graph=value.graph
            )
        case "Send":
            return Send(value.node, value.arg)
        case "Overwrite":
            return Overwrite(value.value)
    return value

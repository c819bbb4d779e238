"""What code inside a node can reach: the run's context and store, a stream writer, a pause."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
from hashlib import blake2b
from itertools import count
from typing import TYPE_CHECKING, Any, Final, Generic, NamedTuple, TypeAlias

from typing_extensions import TypeVar

from lcel.graph.model.commands import Interrupt, Paused
from lcel.graph.model.superstep import Task
from lcel.graph.storage.stores import BaseStore

if TYPE_CHECKING:
    from lcel.graph.engine.run import Run

Context = TypeVar("Context", covariant=True, default=Any)
StreamWriter: TypeAlias = Callable[[Any], None]


class Runtime(NamedTuple, Generic[Context]):
    """What a node's `runtime` parameter receives."""

    context: Context
    store: BaseStore | None
    stream_writer: StreamWriter


class Frame:
    """One attempt at a task. Its questions and its subgraphs are told apart by their order."""

    cached = False

    def __init__(self, run: Run, task: Task, metadata: Mapping[str, Any]) -> None:
        self.run, self.task, self.metadata = run, task, metadata
        self.questions, self.subgraphs = count(), count()
        self.tokens: dict[int, Any] = {}
        """The chunks of messages that have been streamed, by `id()`."""


current: Final = ContextVar[Frame | None]("lcel.graph.frame", default=None)


def _frame(function: str) -> Frame:
    if (frame := current.get()) is None:
        raise RuntimeError(f"{function}() works only inside a node of a graph that is running.")
    return frame


def get_runtime() -> Runtime:
    """The `Runtime` of the run that this code is part of."""
    run = _frame("get_runtime").run
    return Runtime(run.context, run.store, get_stream_writer())


def get_stream_writer() -> StreamWriter:
    """A function that sends any value to the `custom` stream mode, if someone is reading that."""
    return partial(_frame("get_stream_writer").run.emit, "custom")


def interrupt(value: object) -> Any:
    """Pause the graph and ask `value`. `Command(resume=answer)` runs the node again from its
    start, and this call then returns `answer`. So do nothing before it that must happen once."""
    frame = _frame("interrupt")
    id = question_id(frame.run.thread.address, frame.task, next(frame.questions))
    if id in frame.run.answers:
        return frame.run.answers[id]
    raise Paused(Interrupt(value, id))


def question_id(address: tuple[object, ...], task: Task, number: int) -> str:
    return blake2b(ascii((*address, task.id, number)).encode(), digest_size=16).hexdigest()

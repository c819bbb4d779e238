"""What the nodes of one run share, and the frame in which each of them runs and may pause."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, Final

from lcel.base.config import Scope, current_scope
from lcel.base.places import PLACE, Place, Turn
from lcel.graph.engine.buffers import StreamBuffer
from lcel.graph.engine.runtime import Runtime, inside_a_node
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.threads import ThreadState, question_id
from lcel.graph.model.commands import Interrupt, Paused
from lcel.graph.model.superstep import Task


class RunState:
    """A run inside another graph's node is its subgraph, unless it has a thread of its own.

    A subgraph has whatever its parent has, and it was not given itself.
    """

    def __init__(self, spec: GraphSpec, scope: Scope, context: object) -> None:
        self.spec, self.cache, store = spec, spec.cache, spec.store
        self.buffers: list[StreamBuffer] = []
        self.parent: RunState | None = None
        self.turn: Turn | None = None
        self.thread: ThreadState
        if frame := _frame_around(spec, scope):
            self.parent = parent = frame.run
            # A subgraph's own memory is stored under the number of its call, in order of time.
            self.turn = frame.take("subgraph", {} if spec.checkpointer is True else scope)
            self.thread = parent.thread.inside(frame.task, spec, self.turn)
            self.buffers += parent.buffers
            context = parent.runtime.context if context is None else context
            store = parent.runtime.store if store is None else store
            self.cache = parent.cache if self.cache is None else self.cache
        else:
            self.thread = ThreadState.of(spec, scope).outermost(spec)
        self.runtime: Runtime = Runtime(context, store, partial(self.emit, "custom"))

    @property
    def answers(self) -> Mapping[str, Any]:
        """Those of the outermost graph, which is the one that was resumed."""
        return self.parent.answers if self.parent else self.thread.checkpoint.answers

    def emit(self, mode: str, chunk: object) -> None:
        for buffer in self.buffers:
            buffer.put(mode, chunk, self.thread.path)


class Frame:
    """One attempt at a task. Its questions and its subgraphs are told apart by their places."""

    cached = False

    def __init__(self, run: RunState, task: Task, metadata: Mapping[str, Any]) -> None:
        self.run, self.task, self.metadata = run, task, metadata
        self.place = Place({})
        self.tokens: dict[int, Any] = {}
        """The chunks of messages that have been streamed, by `id()`."""

    def take(self, kind: str, scope: Scope) -> Turn:
        place: Place = scope.get(PLACE, self.place)
        in_order = self.run.thread.checkpoint.progress_of(self.task).in_order
        return (self.place if in_order or place.turns is not self.place.turns else place).take(kind)


current_frame: Final = ContextVar[Frame | None]("lcel.graph.frame", default=None)


def _frame_around(spec: GraphSpec, scope: Scope) -> Frame | None:
    frame = current_frame.get()
    if frame is None or isinstance(spec.checkpointer, bool | None):
        return frame
    outer, given = frame.run.thread, scope.get("configurable", {}).get("thread_id")
    return frame if outer.saver is not None and (given is None or str(given) == outer.id) else None


def interrupt(value: object) -> Any:
    """Pause the graph and ask `value`. `Command(resume=answer)` runs the node again from its
    start, and this call then returns `answer`. So do nothing before it that must happen once."""
    frame = inside_a_node(current_frame, "interrupt")
    turn = frame.take("question", current_scope())
    id = question_id(frame.run.thread.address, frame.task, turn.number, *turn.line)
    if id in frame.run.answers:
        return frame.run.answers[id]
    raise Paused(Interrupt(value, id))

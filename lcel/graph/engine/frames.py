"""What the nodes of one run share, and the frame in which each of them runs and may pause."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, Final

from lcel.base.config import PLACE, Scope, current_scope
from lcel.base.places import Line, Place, Turn
from lcel.concurrency.cancel import Cancelled, stop_if_cancelled
from lcel.concurrency.outcomes import logger
from lcel.concurrency.strands import current_strand
from lcel.graph.engine.buffers import StreamBuffer
from lcel.graph.engine.memories import memory_for
from lcel.graph.engine.questions import Asked, Question
from lcel.graph.engine.runtime import Runtime
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.subgraphs import SubgraphCall
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.engine.turns import Caller, Past, Turns, spelled
from lcel.graph.model.commands import Interrupt, Paused
from lcel.graph.model.copies import ATOMS
from lcel.graph.model.handover import Handover
from lcel.graph.model.schemas import Values
from lcel.graph.model.superstep import Task


class RunState:
    """A run inside another graph's node is its subgraph, unless it has a thread of its own.

    A subgraph has whatever its parent has, and it was not given itself.
    """

    thread: ThreadState
    """There is none while a subgraph `is_yet_to_enter`."""
    is_sync: bool = False
    """Whether it is a plain `invoke`, in which nothing waits for an event loop or a reader."""

    def __init__(self, spec: GraphSpec, scope: Scope, context: object) -> None:
        self.spec: GraphSpec = spec
        self.cache = spec.cache
        store = spec.store
        self.buffers: list[StreamBuffer] = []
        self.turn: Turn | None = None
        """If this is a subgraph's run, which of its node's calls it is."""
        self.around: Frame | None = current_frame.get()
        """The node that has called this graph, if one has."""
        self.frame: Frame | None = _frame_around(spec, scope)
        """`around`, if this is a subgraph."""
        self.root: RunState = self
        self.refused: dict[str, ValueError] = {}
        """Of the root: why a node has refused an answer, by the id of its question."""
        if self.frame is not None:
            parent = self.frame.run
            self.root = parent.root
            self.buffers += parent.buffers
            context = parent.runtime.context if context is None else context
            store = parent.runtime.store if store is None else store
            self.cache = parent.cache if self.cache is None else self.cache
        else:
            self.thread = ThreadState.of(spec, scope).outermost(spec)
        self.runtime: Runtime = Runtime(context, store, partial(self.emit, "custom"))

    @property
    def is_yet_to_enter(self) -> bool:
        return self.frame is not None and self.turn is None

    def enter(self, frame: Frame, caller: Caller, input: object) -> None:
        """As a subgraph, find its thread."""
        call = SubgraphCall(self.spec, input, frame.run.thread, frame.task, frame.edited_state)
        find = memory_for if self.spec.remembers else SubgraphCall.thread
        self.thread, self.turn = find(call, frame.turns, caller)
        self.thread.stop_with_the_caller = frame.stop_if_given_up
        frame.require_clarity()
        if self.spec.remembers:
            frame.has_a_memory = True

    @property
    def answers(self) -> Mapping[str, Any]:
        """The answers of the outermost graph, which is the one that was resumed."""
        return self.root.thread.checkpoint.answers

    def emit(self, mode: str, chunk: object) -> None:
        for buffer in self.buffers:
            buffer.put(mode, chunk, self.thread.path)


class Frame:
    """One attempt at a task."""

    cached = False
    has_a_memory = False
    """Whether it has called a subgraph that remembers the thread."""
    is_over = has_ended_well = False
    fatal_error: Exception | None = None
    """An error that fails the task, even if code in between has caught it."""
    edited_state: Values | None = None
    """The state as the node got it, if an edit has replaced something. See `revisions.py`."""

    def __init__(self, run: RunState, task: Task, metadata: Mapping[str, Any]) -> None:
        self.run: RunState = run
        self.task: Task = task
        self.metadata: Mapping[str, Any] = metadata
        self.place: Place = Place({})
        # What is not saved is never resumed, so then nothing is a stray.
        self._strand = None if run.root.thread.saver is None else current_strand()
        self._checkpoint = run.thread.checkpoint
        self._parts: dict[str, Any] = {}
        self.pauses: list[Paused] = []
        self.tokens: dict[int, Any] = {}
        """The chunks of messages that have been streamed, by `id()`."""

    # Most nodes need neither of these. If two threads make one at once, both use the first.

    @property
    def turns(self) -> Turns:
        if "turns" not in self._parts:
            self._parts.setdefault("turns", Turns(self.place, self.task.node, self._strand))
        turns: Turns = self._parts["turns"]
        return turns

    @property
    def handover(self) -> Handover:
        if "handover" not in self._parts:
            values = self._checkpoint.values
            is_alone = len(self._checkpoint.tasks) == 1
            self._parts.setdefault("handover", Handover(self.run.spec.keys, values, is_alone))
        handover: Handover = self._parts["handover"]
        return handover

    def is_all_news(self, output: object) -> bool:
        """Whether `output` is sure to hold nothing of the state's, nor of a subgraph's."""
        is_plain = type(output) is dict and ATOMS.issuperset(map(type, output.values()))
        return is_plain and "handover" not in self._parts

    def is_saved_right_after(self, step: object, scope: Scope) -> bool:
        """Whether `step` is the whole node, and nothing slow can come between it and its write."""
        run = self.run
        name = self.task.node
        node = run.spec.nodes[name]
        if node.action.step is not step or scope.get(PLACE) is not self.place:
            return False
        if name in run.spec.routers or node.cache_policy or scope.get("callbacks"):
            return False
        return run.is_sync and len(self._checkpoint.tasks) == 1

    def stop_if_given_up(self) -> None:
        if self.has_ended_well:
            return  # What is still running was meant to go on in the background.
        if self.is_over:
            raise Cancelled
        self.run.thread.stop_if_given_up()

    def caller(self, scope: Scope) -> Caller:
        """Who is about to take a turn. Work that has been given up takes none."""
        stop_if_cancelled()
        self.stop_if_given_up()
        return self.turns.caller(scope)

    def require_clarity(self) -> None:
        """In a task that has run before, two calls that look alike may have changed places."""
        nearest_saved = self.run.root if self.run.thread.saver is None else self.run
        if self.turns.confusion is not None and nearest_saved.thread.is_taken_up:
            self.fatal_error = self.turns.confusion
            raise self.fatal_error

    def pause(self, *questions: Interrupt) -> Paused:
        """What to raise. The task pauses even if that is caught, as `asyncio.gather` can do."""
        paused = Paused(*questions)
        self.pauses.append(paused)
        return paused

    def _hash_of(self, line: Line, number: int) -> str:
        return self.run.thread.id_for(self.task, *spelled(line, number))

    def ask(self, value: object) -> str:
        """The id of the question `value`."""
        if self.is_over:
            raise Cancelled
        root = self.run.root.thread
        question = Question(value, root.asked or Asked({}), self._hash_of)
        past = None if root.asked is None else Past(question.recall, root.is_format_1)
        turn = self.turns.take("question", self.caller(current_scope()), question.mark, past)
        self.require_clarity()
        id = question.id_at(turn.line, turn.number)
        earlier = question.earlier_at(turn.line, turn.number)
        if id not in earlier and not self.run.answers.keys().isdisjoint(earlier):
            logger.warning(
                "Node %r asks another question than the one that was answered, so it pauses again. "
                "If the question has the time or a model's reply in it, make that in a prior node.",
                self.task.node,
            )
        return id


current_frame: Final = ContextVar[Frame | None]("lcel.graph.frame", default=None)


def _frame_around(spec: GraphSpec, scope: Scope) -> Frame | None:
    """The frame of the calling node, if the graph `spec` is to run as its subgraph."""
    frame = current_frame.get()
    if frame is None or spec.remembers:
        return frame
    if spec.checkpointer is None or spec.checkpointer is False:
        # A task that a node has left running may still call a graph, which is then on its own.
        return None if frame.has_ended_well else frame
    # With a saver of its own, it is on its own unless it would write to the thread around it.
    outer = frame.run.thread
    given = scope.get("configurable", {}).get("thread_id")
    is_the_same_thread = given is None or str(given) == outer.id
    return frame if outer.saver is not None and is_the_same_thread else None

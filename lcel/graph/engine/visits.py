"""What passes between a subgraph and the node that calls it: the input, and an account of it."""

from __future__ import annotations

from lcel.graph.engine.frames import Frame
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import Overwrite
from lcel.graph.model.copies import added, detached, is_same
from lcel.graph.model.handover import Visit
from lcel.graph.model.messages import add_messages
from lcel.graph.model.schemas import Values
from lcel.graph.storage.fingerprints import outline
from lcel.runtime.operations import Value


def handed_in(spec: GraphSpec, frame: Frame, input: Value) -> Value:
    """What the subgraph `spec` begins with, if the node of `frame` gives it `input`."""
    around = frame.run.thread
    if spec.remembers and around.spec.subgraph(frame.task.node) is spec and type(input) is dict:
        input = {key: _in_place_of_memory(spec, frame, key, input[key]) for key in input}
    if around.saver is None:
        return input
    return detached(input, records=False)  # Each graph answers for its own changes.


def _in_place_of_memory(spec: GraphSpec, frame: Frame, key: str, value: object) -> object:
    """If a subgraph and its parent both add a key up, the parent's total has it all."""
    ours = spec.keys[key].reducer
    theirs = frame.run.spec.keys.get(key)
    is_added_up = ours not in (None, add_messages) and theirs and theirs.reducer
    is_shared = key in spec.output.keys and frame.handover.is_the_states(key, value)
    return Overwrite(value) if is_added_up and is_shared else value


def visit_of(thread: ThreadState, given: Values, values: Values) -> Visit:
    """The visit of a subgraph which was `given` an input, and has ended with `values`."""
    row = thread.start if isinstance(thread.start, dict) else {}
    start = {key: _plain(value) for key, value in row.items()}
    changed = [key for key in start if _has_changed(start[key], values.get(key))]
    return Visit(thread.spec.keys, given, start, thread.written, changed, thread.spec.remembers)


def _has_changed(old: object, new: object) -> bool:
    if type(old) is not type(new) or not isinstance(old, list | dict | set) or is_same(old, new):
        return False
    # After a pause the items are copies, and those of some classes equal only themselves.
    return added(old, new) is not None or outline(old) != outline(new)


def _plain(value: object) -> object:
    return value.value if type(value) is Overwrite else value

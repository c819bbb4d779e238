"""Which edits can give a task that has begun, or a subgraph call in it, another meaning.

A call whose input has changed during a pause is mostly still the same call: the input has the time
in it, or a chat that has grown. But if a person has replaced an order in the list that the node
goes through, the new order must not get the old one's result.
"""

from __future__ import annotations

from lcel.graph.model.copies import is_same
from lcel.graph.model.schemas import Values
from lcel.graph.model.superstep import Checkpoint
from lcel.graph.storage.fingerprints import likeness


def with_revision(before: Checkpoint, after: Checkpoint) -> Checkpoint:
    """`after`, as a new revision if its values do more than add to those of `before`."""
    if only_adds(before.values, after.values):
        return after
    return after._replace(revision=before.revision + 1)


def own_part(row: Values, state: Values) -> Values:
    """What a task or a subgraph is given, without the keys that only repeat the state."""
    return {key: value for key, value in row.items() if not is_same(value, state.get(key, ...))}


def only_adds(before: Values, after: Values) -> bool:
    """Whether nothing has been replaced. A key may have been filled in, and a list have grown."""
    return all(_is_kept(value, after.get(key)) for key, value in before.items())


def _is_kept(old: object, new: object) -> bool:
    """Whether `new` is `old`, fills in a `None`, or adds to the end of a list."""
    if old is new or old is None:
        return True
    if isinstance(old, list) and isinstance(new, list):
        new = new[: len(old)]
    # A stored input has copies, and its messages other ids.
    return is_same(old, new) or likeness(old) == likeness(new)

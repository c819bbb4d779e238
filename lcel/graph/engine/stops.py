"""Several things may stop a node at once. It ends with one of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lcel.graph.model.commands import ParentCommand, Paused


def as_one(stops: Sequence[BaseException]) -> Paused | ParentCommand:
    """Of pauses and commands for the parent. A question comes first."""
    pauses = [each for each in stops if isinstance(each, Paused)]
    if pauses:
        return Paused.together(pauses)
    handed = [each for each in stops if isinstance(each, ParentCommand)]
    return ParentCommand(*(command for each in handed for command in each.commands))


def ungrouped(raised: BaseException) -> BaseException:
    """A `TaskGroup` wraps a pause as it would an error. A real error comes before the pause."""
    if not isinstance(raised, BaseExceptionGroup):
        return raised
    stops, errors = raised.split((Paused, ParentCommand))
    if stops is None:
        return raised
    return as_one([*_leaves(stops)]) if errors is None else errors


def _leaves(raised: BaseException) -> Iterator[BaseException]:
    if isinstance(raised, BaseExceptionGroup):
        for each in raised.exceptions:
            yield from _leaves(each)
    else:
        yield raised

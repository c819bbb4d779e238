"""Where checkpoints are kept. To a saver, a thread is a list of texts that only grows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol, runtime_checkable


@runtime_checkable
class Saver(Protocol):
    """Three methods make any database a checkpointer. They are called from several threads.

    A thread has one list of records for its graph, in the namespace "", and one for each subgraph.
    `lcel.laws.check_saver` tests a saver of your own.
    """

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        """Commit `record` at `position`, counted from 0. If one is there, just return `False`."""

    def records(self, thread_id: str, namespace: str) -> Iterable[str]:
        """The records, newest first. Often two are enough, so fetch them as they are read."""

    def delete_thread(self, thread_id: str) -> None:
        """Forget a thread, in every namespace."""

"""What the built-in savers do beyond the protocol: listing threads, and pruning them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from typing import Final, NamedTuple

from lcel.concurrency.effects import blocking, drive
from lcel.graph.storage.holds import Hold, ThreadConflictError
from lcel.graph.storage.pruning import TableRow, rows_to_keep
from lcel.graph.storage.records import Records
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.waiting import call_cancellably

_PAGE: Final = 200


class ThreadInfo(NamedTuple):
    thread_id: str
    updated_at: datetime
    """When a run or an edit last wrote to it."""


class BuiltInSaver(Saver):
    def delete_thread(self, thread_id: str) -> None:
        self._delete(_as_id(thread_id))
        self._scrub()

    def list_threads(
        self, *, after: str | None = None, limit: int | None = None
    ) -> Iterator[ThreadInfo]:
        """The threads, by id. They are fetched as they are read, and may be deleted meanwhile.

        For the next page, give the last id of this one as `after`.
        """
        if limit is not None and limit < 0:
            raise ValueError(f"Got limit={limit!r}, but that is a number of threads, or None.")
        return islice(self._threads("" if after is None else _as_id(after)), limit)

    def _threads(self, after: str) -> Iterator[ThreadInfo]:
        while page := self._threads_after(after, _PAGE):
            for id in page:
                time = Records(self, id, "").last_written()
                if time:  # Or else it has just been deleted.
                    yield ThreadInfo(id, datetime.fromisoformat(time))
            after = page[-1]

    def prune(self, thread_ids: Iterable[str]) -> None:
        """Forget the past of some threads. Each keeps its latest state, and any pause.

        If a run has one of them, this prunes the others and raises `ThreadConflictError`.
        """
        if isinstance(thread_ids, str):
            raise TypeError(f"prune takes a list of ids. Write prune([{thread_ids!r}]).")
        busy = []
        for each in thread_ids:
            try:
                self._prune(_as_id(each))
            except ThreadConflictError:
                busy.append(each)
        self._scrub()
        if busy:
            raise ThreadConflictError(f"The threads {busy} are in use, so they were not pruned.")

    async def adelete_thread(self, thread_id: str) -> None:
        await call_cancellably(self, self.delete_thread, thread_id)

    async def alist_threads(
        self, *, after: str | None = None, limit: int | None = None
    ) -> AsyncIterator[ThreadInfo]:
        threads = self.list_threads(after=after, limit=limit)
        while thread := await call_cancellably(self, next, threads, None):
            yield thread

    async def aprune(self, thread_ids: Iterable[str]) -> None:
        await call_cancellably(self, self.prune, thread_ids)

    def _prune(self, thread_id: str) -> None:
        with closing(Hold(self, thread_id)) as hold:
            drive(hold.taken(blocking))
            hold.look_again()
            root = hold.records("")
            if root.end == 0:
                return
            newest = TableRow("", root.end - 1, root.text(root.end - 1))
            rows = rows_to_keep(hold, self._namespaces(thread_id))
            if self._replace(thread_id, newest, rows):
                return
            # A pruned thread has one outermost record, so two are enough to tell.
            found = [*islice(self.records(thread_id, ""), 2)]
            was_deleted = not found
            # The reply to our first try may have been lost.
            was_pruned = found == [row.record for row in rows if not row.namespace]
            if not (was_deleted or was_pruned):
                raise hold.conflict()

    def _scrub(self) -> None:
        """Remove the traces of what was pruned or deleted, where that takes a further step."""

    @abstractmethod
    def _delete(self, thread_id: str) -> None: ...

    @abstractmethod
    def _threads_after(self, after: str, count: int) -> list[str]:
        """The next ids, in order."""

    @abstractmethod
    def _namespaces(self, thread_id: str) -> list[str]: ...

    @abstractmethod
    def _replace(self, thread_id: str, newest: TableRow, rows: Sequence[TableRow]) -> bool:
        """In one go, make `rows` all that the thread has, if `newest` is still its newest."""


def _as_id(given: object) -> str:
    """A number or a UUID counts as its text, as in a config. These would name no thread at all."""
    if isinstance(given, Mapping | ThreadInfo | list | set | None):
        raise TypeError(f"Got {given!r} in place of the id of one thread. Pass its thread_id.")
    return str(given)

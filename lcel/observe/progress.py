"""A progress bar for a batch."""

from __future__ import annotations

from threading import Lock
from typing import Self
from uuid import UUID

from lcel.base.extras import extra
from lcel.observe.run import Run
from lcel.observe.tracker import RunTracker

with extra("rich"):
    from rich import progress
    from rich.console import Console

__all__ = ["ProgressBar"]


class ProgressBar(RunTracker):
    """Counts the inputs of a batch as they end. Use it in a `with` block, and as a handler.

    `done` and `failed` count inputs, and `retried` counts extra attempts anywhere inside them.
    It writes to standard error. If that is no terminal, it writes one line, at the end.
    """

    def __init__(
        self, total: int | None = None, description: str = "", *, console: Console | None = None
    ) -> None:
        if not isinstance(total, int | None) or (total or 0) < 0:
            raise ValueError(
                f"A progress bar's total is a count, but got a {type(total).__name__}: "
                f"{total!r:.40}. Write ProgressBar(len(inputs)), or leave it out if it is unknown."
            )
        super().__init__()
        self.done: int = 0
        self.failed: int = 0
        self.retried: int = 0
        self._lock = Lock()
        # rich fills these in from our attributes each time that it draws.
        counts = (
            f"{{task.fields[counts].{name}}} {name}" for name in ("done", "failed", "retried")
        )
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=24),
            progress.TaskProgressColumn(),
            progress.TextColumn(", ".join(counts)),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            console=console or Console(stderr=True),
            # What steps print goes above the bar, but only if it was bound for the terminal too.
            redirect_stdout=Console().is_terminal,
        )
        self._task = self._bar.add_task(description, total=total, counts=self)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.stop()

    def count_attempt(self, run_id: UUID) -> None:
        with self._lock:
            self.retried += 1

    def _ended(self, run: Run) -> None:
        if run.parent_run_id in self._open:  # Only an outermost run is an input of the batch.
            return
        with self._lock:
            if run.exception is None:
                self.done += 1
            else:
                self.failed += 1
        self._bar.advance(self._task)

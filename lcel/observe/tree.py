"""The run tree, printed for people."""

from __future__ import annotations

from lcel.base.extras import extra
from lcel.describe.labels import lines
from lcel.observe.run import Run
from lcel.observe.tracker import RunTracker

with extra("rich"):
    from rich.console import Console
    from rich.text import Text
    from rich.tree import Tree

__all__ = ["RunTreePrinter"]


class RunTreePrinter(RunTracker):
    """Prints each call when it ends: every step, with its time, attempts and error."""

    def __init__(self, *, console: Console | None = None) -> None:
        super().__init__()
        self._console = console or Console()

    def _started(self, run: Run, parent: Run | None) -> None:
        if parent is not None:
            parent.child_runs.append(run)

    def _ended(self, run: Run) -> None:
        if run.parent_run_id not in self._open:
            self._console.print(_tree(run))


def _tree(run: Run) -> Tree:
    seconds = (run.end_time - run.start_time).total_seconds()
    line = Text(" ".join(lines(run.name)))
    line.append(f"  {seconds:.2f} s" if seconds >= 1 else f"  {seconds * 1000:.1f} ms", "dim")
    if run.attempts > 1:
        line.append(f"  {run.attempts} attempts", "yellow")
    if run.exception is not None:
        error = " ".join(lines(run.exception))
        # An error passes through every run above the one that raised it. It is spelled out once.
        passed_on = any(child.exception is run.exception for child in run.child_runs)
        line.append(f"  {type(run.exception).__name__}", "red")
        line.append("" if passed_on or not error else f": {error}", "red")
    tree = Tree(line)
    tree.children += map(_tree, run.child_runs)
    return tree

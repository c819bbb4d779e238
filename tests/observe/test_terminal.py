"""The progress bar and the printed run tree."""

import re
from io import StringIO

import pytest
from rich.console import Console

from lcel import RunnableLambda
from lcel.laws.steps import Flaky
from lcel.observe.progress import ProgressBar
from lcel.observe.tree import RunTreePrinter
from tests.support import call, fail, inc, modes, retrying


@modes("batch", "abatch")
@pytest.mark.parametrize("terminal", [True, False])
def test_the_bar_counts_done_failed_and_retried(mode, terminal):
    console = Console(file=StringIO(), force_terminal=terminal, width=100)
    step = retrying(Flaky({"a": 0, "b": 1, "c": 9}))
    with ProgressBar(3, "[red]text", console=console) as bar:
        call(step, mode, ["a", "b", "c"], {"callbacks": [bar]}, return_exceptions=True)
    shown = console.file.getvalue()
    assert "[red]text" in shown
    assert "2 done, 1 failed, 3 retried" in shown
    assert terminal or (shown.count("\n"), "\x1b" in shown) == (1, False)


def test_the_tree_shows_times_attempts_and_an_error_once():
    console = Console(file=StringIO(), width=100)
    step = (inc | retrying(RunnableLambda(fail), stop_after_attempt=2)).with_config(run_name="[b]x")
    with pytest.raises(KeyError):
        step.invoke(1, {"callbacks": [RunTreePrinter(console=console)]})
    assert re.sub(r"[\d.]+ m?s\b", "T", console.file.getvalue()).splitlines() == [
        "[b]x  T  KeyError",
        "├── inc  T",
        "└── fail  T  2 attempts  KeyError",
        "    ├── fail  T  KeyError: 2",
        "    └── fail  T  KeyError: 2",
    ]

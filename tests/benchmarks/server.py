"""From a save to its findings, and the server's memory: `python -m tests.benchmarks.server`.

The project is that of `check`. Each save makes a bug or mends it, and the answer must say so.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.benchmarks.check import FILES, write_project
from tests.check.editor import editing


def saves(editor, file, typo, watched, count):
    """The seconds that each save takes, and the server's megabytes after it."""
    sound = file.read_text()
    for number in range(count):
        is_broken = number % 2 == 0
        start = time.perf_counter()
        editor.save(file, sound.replace(*typo) if is_broken else sound)
        assert bool(editor.diagnostics(watched)) == is_broken
        seconds = time.perf_counter() - start
        yield seconds, psutil.Process(editor.server.pid).memory_info().rss / 2**20


def main():
    with TemporaryDirectory() as scratch:
        write_project(root := Path(scratch))
        shared, middle = root / "app/part_0.py", root / f"app/part_{FILES // 2}.py"
        arguments = "--python", sys.executable, "--cache-dir", root / "cache"
        with editing(root, *arguments, patience=3600) as editor:
            editor.open(middle)
            assert editor.diagnostics(middle) == []
            runs = {
                "A file that one other imports": [
                    *saves(editor, middle, ('{"question"', '{"qeustion"'), middle, 100)
                ],
                "The prompt that all import": [
                    *saves(editor, shared, ("{context}", "{cnotext}"), middle, 6)
                ],
            }
    print("| Saved | Saves | Median seconds | Slowest | MB after the first | MB after the last |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, results in runs.items():
        seconds, megabytes = zip(*results)
        times = f"{median(seconds):.2f} | {max(seconds):.2f}"
        print(f"| {name} | {len(results)} | {times} | {megabytes[0]:.0f} | {megabytes[-1]:.0f} |")


if __name__ == "__main__":
    main()

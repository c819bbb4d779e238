"""A typed pipeline over text files: `python docs/examples/file_summaries.py [FILE ...]`."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import TypedDict

from lcel import RunnableLambda, RunnablePassthrough


class Page(TypedDict):
    path: Path
    title: str
    words: list[str]


_busy: set[Path] = set()


def fetch(path: Path) -> str:
    """Read a file. To give the retry something to do, the first try at each one fails."""
    if path not in _busy:
        _busy.add(path)
        raise TimeoutError(f"{path} is busy")
    return path.read_text(encoding="utf-8-sig")


def heading(text: str) -> str:
    if found := re.search(r"^#+ +(.+)", text, re.MULTILINE):
        return found[1]
    raise LookupError("no heading")


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:40] or "(empty)"


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def describe(page: Page) -> str:
    common = Counter(word for word in page["words"] if len(word) > 5).most_common(3)
    about = ", ".join(word for word, _ in common)
    return f"{page['path'].name}: {page['title']} ({len(page['words'])} words; {about})"


def word_by_word(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        yield from line.split()


read = RunnableLambda(fetch).with_retry(
    retry_if_exception_type=(TimeoutError,), wait_exponential_jitter=False
)
title = RunnableLambda(heading).with_fallbacks([RunnableLambda(first_line)])
summary = (
    {"path": RunnablePassthrough(), "text": read}
    | RunnablePassthrough.assign(title=itemgetter("text") | title)
    | RunnablePassthrough.assign(words=lambda row: words(row["text"]))
    | describe
)


def main() -> int:
    paths = [*map(Path, sys.argv[1:])] or sorted(Path(__file__).parents[1].glob("*.md"))
    print("A batch. Each read is retried once, and a title falls back to the first line:")
    lines = summary.batch(paths, return_exceptions=True)
    for path, line in zip(paths, lines):
        print(" ", line if isinstance(line, str) else f"{path}: cannot be read: {line}")
    readable = [path for path, line in zip(paths, lines) if isinstance(line, str)]
    for path in readable[:1]:
        print("\nA stream, chunk by chunk:\n ", list((summary | word_by_word).stream(path)))
    return len(readable) < len(paths)


if __name__ == "__main__":
    sys.exit(main())

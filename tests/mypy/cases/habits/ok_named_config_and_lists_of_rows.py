from typing import Any

from lcel import RunnableParallel

both = RunnableParallel(loud=str.upper, quiet=str.lower)


def table(words: list[str]) -> list[dict[str, Any]]:
    config = {"tags": ["table"], "max_concurrency": 2}
    return both.batch(words, config)


table(["a"])

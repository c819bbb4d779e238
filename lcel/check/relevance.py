"""Which files can hold a finding. mypy need not check the rest, nor read what only they import."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from lcel.check.environment import text_of

# A file takes part if it names a library, runs or wires something, or has what may be a state.
TELLTALE = re.compile(
    r"langchain|langgraph|langmem|langserve|deepagents|lcel"
    r"|\.\s*a?(invoke|stream|batch)\w*\b|\.\s*add_(node|edge|conditional_edges)\b"
    r"|TypedDict|State\b|\bstate\s*[:\[.,)]"
)


def relevant(
    texts: Mapping[Path, str], imports: Callable[[Path, str], Iterable[Path]]
) -> set[Path]:
    """The files that take part, and all that import one of them, however indirectly."""
    importers: dict[Path, list[Path]] = defaultdict(list)
    found: set[Path] = set()
    seen = set(texts)
    pending = [*texts]
    while pending:
        file = pending.pop()
        text = texts[file] if file in texts else text_of(file)
        if TELLTALE.search(text):
            found.add(file)
            continue
        for imported in imports(file, text):
            importers[imported].append(file)
            if imported not in seen:
                seen.add(imported)
                pending.append(imported)

    pending = [*found]
    while pending:
        new = set(importers[pending.pop()]) - found
        found |= new
        pending += new
    return found & texts.keys()

"""The Python that mypy is to see in each file. Every line stays where it was."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import decode_source
from itertools import takewhile
from pathlib import Path
from tokenize import TokenInfo
from typing import NamedTuple

from lcel.check import notebooks
from lcel.check.notebooks import CellLine
from lcel.check.syntax import Fault
from lcel.mypy import comments
from lcel.mypy.comments import Statement

# Comments that mypy acts on. They are meant for the project's own mypy, or are only prose.
FOR_MYPY = re.compile(r"#\s*(type|mypy):")
ENCODING = re.compile(r"#.*coding[:=]")
# mypy decides a test of these by itself, and does not look at the code that it rules out.
MACHINE = re.compile(r"\bsys\s*\.\s*(platform|version_info)\b")
# In the place of a file that cannot be read: whatever is imported from it is unknown.
STAND_IN = "def __getattr__(name): ...\n"


class Source(NamedTuple):
    """A file's code as it is `written`, and the `text` for mypy, which `is_rewritten` or on disk.

    A notebook has an origin for each line. `faults` are why the file, or a cell, is left out.
    """

    written: str
    text: str
    is_rewritten: bool
    origins: Sequence[CellLine] = ()
    faults: Sequence[Fault] = ()

    def without(self, fault: Fault) -> "Source":
        """Leave out what has this fault: a notebook's cell if that helps, or else everything."""
        faults = [*self.faults, fault]
        text = STAND_IN
        if self.origins and fault.line:
            text = self._without_cell(self.origin(fault.line).cell)
        # That cell is blank already, so it was not the cause.
        if text == self.text:
            text = STAND_IN
        return self._replace(text=text, is_rewritten=True, faults=faults)

    def origin(self, line: int) -> CellLine:
        return self.origins[min(line, len(self.origins)) - 1]

    def _without_cell(self, cell: int) -> str:
        lines = zip(self.text.split("\n"), self.origins)
        return "\n".join("" if origin.cell == cell else line for line, origin in lines)


UNREAD = Source("", "", is_rewritten=True)


def read(path: Path) -> Source:
    """A file that cannot be read gives a source with that fault."""
    try:
        return _read(path)
    except OSError as error:
        return UNREAD.without(Fault(0, error.strerror or str(error)))
    except (SyntaxError, UnicodeError, LookupError) as error:
        return UNREAD.without(Fault(0, f"Python cannot decode it ({error}). Save it as UTF-8"))
    except ValueError as error:
        return UNREAD.without(Fault(0, str(error)))


def _read(path: Path) -> Source:
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    saved = path.read_bytes()
    if path.suffix.lower() == ".ipynb":
        written, origins, faults = notebooks.read(saved)
        return Source(written, _for_mypy(written), True, origins, faults)
    written = decode_source(saved)
    text = _for_mypy(written)
    return Source(written, text, text.encode(errors="replace") != saved.replace(b"\r\n", b"\n"))


def _for_mypy(text: str) -> str:
    """The text, without what would hide some of it from mypy."""
    # Only the first two lines can declare an encoding.
    head = "\n".join(text.split("\n", 2)[:2])
    has_other_encoding = ENCODING.search(head) and "utf-8" not in head.lower()
    if not (has_other_encoding or FOR_MYPY.search(text) or MACHINE.search(text)):
        return text
    lines = text.split("\n")
    for token, replacement in _replacements([*comments.statements(text)]):
        row, start = token.start
        _, end = token.end
        lines[row - 1] = lines[row - 1][:start] + replacement + lines[row - 1][end:]
    return "\n".join(lines)


def _replacements(statements: list[Statement]) -> Iterator[tuple[TokenInfo, str]]:
    for index, statement in enumerate(statements):
        for comment in filter(_misleads, statement.comments):
            yield comment, "#"
        code = statement.code
        for owner, dot, name in zip(code, code[1:], code[2:]):
            is_machine = MACHINE.fullmatch(owner.string + dot.string + name.string)
            if is_machine and not _only_picks_imports(statement, statements[index + 1 :]):
                yield name, name.string.upper()  # As long as it was, and unknown to mypy.


def _misleads(comment: TokenInfo) -> bool:
    if comment.start[0] <= 2 and ENCODING.match(comment.string):
        return True  # mypy is given UTF-8.
    ignoring = comments.MYPYS.match(comment.string)
    if ignoring and ignoring["names"] and not comments.stands_alone(comment):
        return False  # It hides just the errors that it names.
    return bool(FOR_MYPY.search(comment.string))


def _only_picks_imports(head: Statement, later: list[Statement]) -> bool:
    """Whether this is an `if` that chooses where names come from. mypy must go on choosing."""
    if head.code[0].string not in ("if", "elif") or head.code[-1].string != ":":
        return False
    indent = head.code[0].start[1]

    def belongs(first: TokenInfo) -> bool:
        is_branch = first.start[1] == indent and first.string in ("elif", "else")
        return is_branch or first.start[1] > indent

    firsts = takewhile(belongs, (each.code[0] for each in later if each.code))
    return all(first.string in ("import", "from", "elif", "else", "pass") for first in firsts)

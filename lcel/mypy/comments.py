"""The comments that silence findings, as a pure function of a file's text."""

import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from tokenize import TokenInfo
from typing import NamedTuple

# It stands for every rule, as it is the error code of them all.
EVERY_RULE = "pipeline"

NAMES = r"(?:\s*\[(?P<names>[^]]*)\]?)?"
OURS = re.compile(rf"#\s*lcel:\s*(?P<verb>[\w-]*){NAMES}")
MYPYS = re.compile(rf"#\s*(?:type|mypy):\s*ignore(?![\w-]){NAMES}")
DISABLING = re.compile(r"#\s*mypy:.*disable[-_]error[-_]code\s*=\s*(?P<names>\"[^\"]*\"|[\w-]+)")
DIRECTIVE = re.compile(r"#\s*(lcel|type|mypy):")
LAYOUT = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class Statement(NamedTuple):
    """A simple statement or the head of a block, with the comments in it and just above it."""

    code: list[TokenInfo]
    comments: list[TokenInfo]

    @property
    def lines(self) -> range:
        if not self.code:
            return range(0)
        return range(self.code[0].start[0], self.code[-1].end[0] + 1)


class Silence(NamedTuple):
    """It covers a finding of these rules that starts in `statement` and touches `lines`."""

    rules: frozenset[str]
    statement: range
    lines: range

    def covers(self, rule: str, line: int, end_line: int) -> bool:
        if self.rules.isdisjoint((rule, EVERY_RULE)) or line not in self.statement:
            return False
        return line < self.lines.stop and self.lines.start <= max(line, end_line)


class Directive(NamedTuple):
    """An `# lcel:` comment as it was written, so that a slip in it can be pointed out."""

    line: int
    verb: str
    rules: frozenset[str]


class Comments(NamedTuple):
    """What the comments of a file ask for."""

    silences: list[Silence]
    directives: list[Directive]

    def silence(self, rule: str, line: int, end_line: int = 0) -> bool:
        """Whether a finding of this rule, on these lines, is not wanted."""
        return any(each.covers(rule, line, end_line) for each in self.silences)


def read(text: str) -> Comments:
    """The comments of a file that are addressed to lcel, or to mypy about lcel's rules."""
    found = Comments([], [])
    if not DIRECTIVE.search(text):  # Most files have none, and tokenizing is slow.
        return found
    whole_file = range(text.count("\n") + 2)
    for statement in statements(text):
        for comment in statement.comments:
            found.silences.extend(_silences(comment, statement, whole_file))
            for match in OURS.finditer(comment.string):
                found.directives.append(Directive(comment.start[0], match["verb"], _rules(match)))
    return found


def statements(text: str) -> Iterator[Statement]:
    """The logical lines of a text, as far as it is Python."""
    current = Statement([], [])
    with suppress(tokenize.TokenError, SyntaxError):  # The parser says what is wrong with it.
        for token in tokenize.generate_tokens(StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                current.comments.append(token)
            elif token.type not in LAYOUT:
                current.code.append(token)
            elif token.type == tokenize.NEWLINE:
                yield current
                current = Statement([], [])
    yield current


def stands_alone(comment: TokenInfo) -> bool:
    """Whether a comment has its line to itself."""
    return not comment.line[: comment.start[1]].strip()


def _silences(comment: TokenInfo, statement: Statement, whole_file: range) -> Iterator[Silence]:
    for match in OURS.finditer(comment.string):
        if match["verb"] == "ignore-file":
            yield Silence(_rules(match), whole_file, whole_file)
        elif match["verb"] == "ignore":
            yield Silence(_rules(match), statement.lines, _reach(comment, statement))

    disabling = DISABLING.match(comment.string)
    if disabling and stands_alone(comment):
        yield Silence(_rules(disabling), whole_file, whole_file)

    ignoring = MYPYS.search(comment.string)
    if not ignoring or stands_alone(comment):
        return
    if ignoring["names"]:
        yield Silence(_rules(ignoring), statement.lines, _reach(comment, statement))
    else:  # It was written for another checker, so it reaches no further than it does there.
        line = range(comment.start[0], comment.start[0] + 1)
        yield Silence(_rules(ignoring), line, line)


def _reach(comment: TokenInfo, statement: Statement) -> range:
    """Above a statement or at either end, all of it. Inside, the line that the comment is for."""
    line = comment.start[0]
    lines = statement.lines
    if line not in lines[1:-1]:
        return lines
    if stands_alone(comment):
        line = next(each.start[0] for each in statement.code if each.start[0] > line)
    return range(line, line + 1)


def _rules(match: re.Match[str]) -> frozenset[str]:
    if match["names"] is None:
        return frozenset([EVERY_RULE])
    return frozenset(re.findall(r'[^\s,"]+', match["names"]))

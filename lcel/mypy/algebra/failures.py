"""Reading mypy's own errors: which of them mean that the code would raise, and in what words."""

import re

# The others are about style, or about rules for TypedDicts that a row need not keep.
FAILURES = {"arg-type", "attr-defined", "call-arg", "call-overload", "index", "operator"}
FAILURES |= {"dict-item", "list-item", "pipeline", "str-format", "type-var", "union-attr"}
MISSING_KEY = re.compile("has no key|is not a valid TypedDict key")
# What mypy makes of values of mixed or unknown types says nothing about any one of them. And the
# last message of a chat is any message to mypy, whose kind the program knows from its place.
VAGUE = re.compile(
    r'"object"|"Any \| None"|overloaded function'
    r'|(BaseMessage( \| Any)?|more items>)" has no attribute "(\w*tool_call\w+|usage_metadata)"'
)
# A message's content may be blocks, and a value may be None, in ways that a program can rule out.
# And `lcel check` looks into code that mypy takes to be unreachable, where nothing is `Never`.
DOUBTFUL = re.compile(
    r'"Never"|list\[str \| dict|str \| dict\[|(Item|type|got|for \S+ \(.*) ?"[^"]*\bNone\b'
)
ROW = re.compile(r"TypedDict\((\{[^()]*\})\)")
KEY = re.compile(r"(?:(?<=\{)|(?<=, ))'([^']*)'[?=]*:")


def is_failure(text: str, code: str | None, *, may_lack_keys: bool = False) -> bool:
    """Whether an error in the body of a step means that it would raise."""
    if MISSING_KEY.search(text):
        return not may_lack_keys and code != "typeddict-unknown-key"
    return code in FAILURES and not VAGUE.search(text)


def is_misuse(text: str, code: str | None) -> bool:
    """Whether an error in code that nobody has typed strictly shows a value being misused."""
    is_misdeclared = code in ("assignment", "return-value") and not VAGUE.search(text)
    return (is_misdeclared or is_failure(text, code)) and not DOUBTFUL.search(text)


def with_plain_rows(text: str) -> str:
    """A message of mypy's, with rows as the plugin writes them.

    >>> with_plain_rows("got TypedDict({'tier'=: Any, 'n'?: int})")
    'got {tier: Any, n: int}'
    """
    while (shorter := ROW.sub(r"\1", text)) != text:
        text = shorter
    return KEY.sub(r"\1:", text)

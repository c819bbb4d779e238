"""Reading mypy's own errors: which of them mean that the code would raise, and in what words."""

import re

from mypy.errorcodes import ErrorCode
from mypy.errors import ErrorInfo

from lcel.mypy.survey import PIPELINE

# The others are about style, or about rules for TypedDicts that a row need not keep.
FAILURES = {"arg-type", "attr-defined", "call-arg", "call-overload", "index", "operator"}
FAILURES |= {"dict-item", "list-item", "str-format", "type-var", "union-attr"}
MISSING_KEY = re.compile("has no key|is not a valid TypedDict key")
# What mypy makes of values of mixed or unknown types says nothing about any one of them. And the
# last message of a chat is any message to mypy, whose kind the program knows from its place.
VAGUE = re.compile(
    r'"object"|"Any \| None"|overloaded function'
    r'|(BaseMessage( \| Any)?|more items>)" has no attribute "(\w*tool_call\w+|usage_metadata)"'
)
# A message's content may be blocks, and a value may be None, in ways that a program can rule out.
DOUBTFUL = re.compile(r'"Never"|list\[str \| dict|str \| dict\[|\bNone\b')
ROW = re.compile(r"TypedDict\((\{[^()]*\})\)")
KEY = re.compile(r"(?:(?<=\{)|(?<=, ))'([^']*)'[?=]*:")
# A name that is defined anew gets primes. A quoted text is matched first, to be kept whole.
PRIMED = re.compile(r"(?<!['\w])('[^']*')|(\w+)'+(?!\w)")


def is_ours(code: ErrorCode) -> bool:
    return (code.sub_code_of or code).code == PIPELINE


def is_failure(error: ErrorInfo, *, may_lack_keys: bool = False) -> bool:
    """Whether an error in the body of a step means that it would raise."""
    if error.code and is_ours(error.code):
        return True
    code = error.code and error.code.code
    if MISSING_KEY.search(error.message):
        return not may_lack_keys and code != "typeddict-unknown-key"
    return code in FAILURES and not VAGUE.search(error.message)


def is_doubtful(error: ErrorInfo) -> bool:
    """Whether an error may come of loose annotations, and not of a bug."""
    return DOUBTFUL.search(error.message) is not None


def in_plain_words(text: str) -> str:
    """A message of mypy's, with rows as the plugin writes them and names as the program does.

    >>> in_plain_words("got TypedDict({'tier'=: Any, 'n'?: int}) for State''")
    'got {tier: Any, n: int} for State'
    >>> in_plain_words("Literal['f-string', 'plain text'] | State'")
    "Literal['f-string', 'plain text'] | State"
    """
    while (shorter := ROW.sub(r"\1", text)) != text:
        text = shorter
    return PRIMED.sub(r"\1\2", KEY.sub(r"\1:", text))

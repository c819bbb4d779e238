"""What a file imports, read from its text. Parsing each file of a project would take too long."""

import re
from collections.abc import Iterator

IMPORT = re.compile(
    r"""
    (?:^|[;:]) [ \t]*                              # Where a statement can start.
    (?: from\b [ \t]* (\.*) ([\w.]*) [ \t\\\r\n]* )?  # The dots, and the module.
    import\b [ \t]*
    ( \([^)]*\) | (?:.*\\\r?\n)* [^\#;\n]* )       # The names, in brackets or on continued lines.
    """,
    re.MULTILINE | re.VERBOSE,
)
#: The start of each item in a list of names, which leaves out its `as ...`.
NAME = re.compile(r"(?:^|,)[\s\\(]*([\w.*]+)")


def names_imported(text: str) -> Iterator[tuple[int, str]]:
    """The dotted name of each thing that is imported, with the number of dots before it."""
    for dots, origin, listed in IMPORT.findall(text):
        uncommented = re.sub(r"#.*", "", listed)
        for name in NAME.findall(uncommented):
            yield len(dots), f"{origin}.{name}" if origin else name

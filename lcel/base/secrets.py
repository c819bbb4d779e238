"""What must not show in a `repr`, in `to_json`, in an event or in a span."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Final

# `token$`, since `max_tokens` and `tokenizer` are no secrets.
_SECRET: Final = (
    r"(?i)api.?key|access.?key|private.?key|secret|authorization|token$"
    r"|password|passwd|pass.?phrase|pwd$"
    r"|authentication$|credentials?$|connection.?string"
    r"|headers$|cookies?$|^auth$"
    r"|^params$|query.?(params|string)|(extra|default).?query"  # Each names a URL's query.
)
# A URL from its `://` on. A quote ends it, but not an apostrophe within, as in `q=it's`.
_URL: Final = r"""://(?:[^\s'"]|'(?=\w))*"""
_LOGIN: Final = r"""(?x) (?<=://)
    # What follows the first colon is a password, slashes and all, unless it may be a port.
    (?: [^/:?\[]* : (?! \d+[/?,#] | \$?\{ ) (?: (?!://) [^@] )* @ )?
    # Any other login ends before the path, and before a query such as `?to=a@b`.
    (?: (?: (?!\?\w+=) [^/] )+ @ )?
"""
# `headers={...}` or `'headers': {...}` in a `repr`, and the same for a query.
_HEADERS: Final = r"""((?:headers|_query)['"]?(?:=|: ))\{(?:'[^']*'|"[^"]*"|[^{}'"])*\}"""


def is_secret(key: object, value: object) -> bool:
    """Whether a setting's name suggests that it is one. A count or a step never is."""
    if not isinstance(key, str) or isinstance(value, int | float | None):
        return False
    return re.search(_SECRET, key) is not None and not hasattr(value, "invoke")


def with_bare_urls(text: str) -> str:
    """`text` without the `user:password@` and the query of any URL in it.

    >>> with_bare_urls("See https://ada:hunter2@example.com/v1?key=hunter3 now.")
    'See https://example.com/v1 now.'
    """
    return re.sub(_URL, _bare, text)


def _bare(url: re.Match[str]) -> str:
    return re.sub(_LOGIN, "", url[0]).partition("?")[0]


def scrubbed(code: str) -> str:
    """Another library's `repr`, without what can be recognised in it as headers or a query."""
    return re.sub(_HEADERS, r"\1'***'", with_bare_urls(code))


def without_secrets(value: Any) -> Any:
    """A copy of plain data. A JSON Schema may describe a `password`, but does not hold one."""
    if isinstance(value, str):
        return with_bare_urls(value)
    if isinstance(value, list):
        return [*map(without_secrets, value)]
    if not isinstance(value, Mapping):
        return value
    shown = {}
    for key, each in value.items():
        if not is_secret(key, each):
            is_a_schema = key in ("parameters", "json_schema")
            shown[key] = each if is_a_schema else without_secrets(each)
    return shown

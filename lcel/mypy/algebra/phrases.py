"""Phrases that several messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

from lcel.mypy.algebra.names import GAP

MOST_LISTED = 12


def lacking(wrong: str, known: Iterable[str]) -> str:
    """What there is in place of a name.

    >>> print(lacking("topic", ["topics", "n"]))
    only "n" and "topics" (nearest: "topics")
    """
    names = sorted({*known})  # mypy's cache does not keep the order of a `TypedDict`'s keys.
    if len(names) > MOST_LISTED:
        return f"none of that name among {len(names)}{suggestion(wrong, names)}"
    return f"only {listing(names)}{suggestion(wrong, names)}" if names else "no keys"


def listing(names: Iterable[str]) -> str:
    """
    >>> print(listing(["a", "b", "c"]))
    "a", "b" and "c"
    """
    *most, last = (f'"{name}"'.replace(GAP, "...") for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def suggestion(name: str, known: Iterable[str], *, likeness: float = 0.7) -> str:
    """
    >>> print(suggestion("topic", ["n", "topics"]))
     (nearest: "topics")
    """
    return "".join(f' (nearest: "{near}")' for near in get_close_matches(name, known, 1, likeness))


def is_a_near_miss(name: str, known: Iterable[str]) -> bool:
    """Whether a name is so like a known one that it was meant for that, whatever else is unsure.

    >>> is_a_near_miss("sumary", ["summary"]), is_a_near_miss("retry", ["retrieve"])
    (True, False)
    """
    return bool(suggestion(name, known, likeness=0.8))


def lacks_setting(caller: str, key: str, given: Iterable[str]) -> str:
    remedy = f'pass config={{"configurable": {{"{key}": ...}}}}'
    return f'{caller} needs a "{key}"{suggestion(key, given)}; {remedy}'

"""The language of templates: `{name}` stands for a value, and `{{` and `}}` for braces."""

from __future__ import annotations

import re
import reprlib
from collections.abc import Mapping
from string import Formatter
from typing import Any, Final

# Not a position such as `{0}`, an attribute or an item, nor what looks like JSON.
_NAME: Final = re.compile(r"""(?!\d+\Z)[^.\[\]"'\n{}]+""")
_BRACES: Final = "If the braces are meant as text, double them: {{ and }}."


def variables(template: object) -> set[str]:
    """The names in a template, or in all the text of a list of content blocks.

    >>> sorted(variables("{{literal}} {city!r} in {year:>4}"))
    ['city', 'year']

    Only names are allowed. `{user.password}` would let a template read what it was never given.
    """
    if isinstance(template, list | tuple | dict):
        parts = template.values() if isinstance(template, dict) else template
        return set().union(*map(variables, parts))
    if not isinstance(template, str):
        return set()
    try:
        fields = [field[1:3] for field in Formatter().parse(template) if field[1] is not None]
    except ValueError as error:
        raise ValueError(f"Cannot read {reprlib.repr(template)}: {error}. {_BRACES}") from None
    for name, style in fields:
        if not _NAME.fullmatch(name or "") or "{" in (style or ""):
            field = f"{name}:{style}" if style else name
            raise ValueError(
                f"A template substitutes plain names only, but it has {{{field}}}. "
                f"Compute the value in an earlier step, and name it. {_BRACES}"
            )
    return {name for name, _ in fields if name}


def filled(template: Any, values: Mapping[str, object]) -> Any:
    """A template that has passed `variables`, with `values` in it. Their own braces stay text."""
    if isinstance(template, str):
        try:
            return template.format_map(values)
        except (TypeError, ValueError) as error:
            styled = [
                f"{{{name}:{style}}}" for _, name, style, _ in Formatter().parse(template) if style
            ]
            error.add_note(f"In a template with {', '.join(styled) or reprlib.repr(template)}")
            raise
    if isinstance(template, dict):
        return {key: filled(part, values) for key, part in template.items()}
    if isinstance(template, list | tuple):
        return [filled(part, values) for part in template]
    return template


def check_format(template_format: str) -> None:
    if template_format != "f-string":
        raise ValueError(
            f"Got template_format={template_format!r}, but lcel's templates are 'f-string' only. "
            "Write {name}, or keep LangChain's prompt for this step: it works in lcel's pipes."
        )

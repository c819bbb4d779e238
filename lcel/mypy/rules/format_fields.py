"""A prompt that is a plain string is not given the values that it has fields for.

A field with no value raises. A value with no field is dropped, so the model never sees it: that is
an error if the string has no field for any of them, and otherwise a warning. This is checked in
modules that use LangChain.

Bad:

    from langchain_core.messages import SystemMessage

    BRIEF = "You plan trips to {city}. Use these tools: {tools}."
    message = SystemMessage(BRIEF.format(city="Oslo"))

Good:

    from langchain_core.messages import SystemMessage

    BRIEF = "You plan trips to {city}. Use these tools: {tools}."
    message = SystemMessage(BRIEF.format(city="Oslo", tools="a map"))
"""

import re
from collections.abc import Iterator
from string import Formatter

from mypy import nodes

from lcel.mypy.algebra.phrases import lacking, listing
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values.trace import Trace

RAISES = ("KeyError", "IndexError", "ValueError")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.CallExpr) or method_name(node) != "format":
        return
    call = Call(node, "format")
    if not trace.sources.home(node).uses_a_library:
        return
    # mypy reads each field of an f-string as a `format` with positional arguments.
    if call.positional:
        yield from _json_in_an_f_string(trace, node)
        return
    template = literals.text(trace.checker, receiver(node))
    fields = None if template is None else _fields(template)
    if fields is None or call.is_spread:
        return
    name = f'"{code(receiver(node))}"'
    given = call.keywords
    unused = [key for key in given if key not in fields]
    missing = [each for each in fields if each not in given]
    if missing:
        braces = "" if missing[0].isidentifier() else "; for literal braces, write {{ and }}"
        have = lacking(missing[0], given)
        yield Problem(node, f"{name} has the field {missing[0]!r}, but is given {have}{braces}")
    elif unused:
        message = f"{name} has no field for {listing(unused)}, so that is dropped"
        yield Problem(node, message, is_warning=len(unused) < len(given))


def _json_in_an_f_string(trace: Trace, field: nodes.CallExpr) -> Iterator[Problem]:
    """Python reads `{"key": "value"}` there as the text "key", in the format ` "value"`."""
    match receiver(field), field.args:
        case nodes.StrExpr(value="{:{}}"), [nodes.StrExpr(value=key), style]:
            if literals.text_with_gaps(trace.checker, style).startswith((" ", '"', "[")):
                problem = f'an f-string takes {{"{key}": ...}} for a field'
                yield Problem(field, f"{problem}; for literal braces, write {{{{ and }}}}")


def _fields(template: str) -> list[str] | None:
    """The names that a string needs: `user`, of `{user.name}`."""
    try:
        found = [name for _, name, _, _ in Formatter().parse(template) if name is not None]
    except ValueError:
        return None
    return [re.split(r"[.\[]", each)[0] for each in found]

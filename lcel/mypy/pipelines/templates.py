"""Prompts: the variables of a template are the row that it needs."""

from string import Formatter

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.names import library_name
from lcel.mypy.algebra.shapes import ANY, MayNarrowTo, Row, RowOrValue, Shape, as_row
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.checker import Checker

NOTHING = Row({})
#: A template that could not be read in full may have further variables.
UNREAD = Row({}, rest=ANY)


def variables(template: str) -> list[str]:
    """The names in a template's braces. A template that cannot be read has none to check.

    >>> variables("{{literal}} {city!r} in {year:>4}")
    ['city', 'year']
    """
    try:
        return [name for _, name, _, _ in Formatter().parse(template) if name]
    except ValueError:
        return []


def built(checker: Checker, call: Call) -> Row:
    """The variables of the prompt that a constructor builds, as far as they can be read."""
    position = 1 if call.name == ".from_messages" else None
    style = call.argument("template_format", position)
    if call.is_spread or (style and literals.text(checker, style) != "f-string"):
        return UNREAD
    if messages := call.argument("messages", 0 if "Chat" in call.name or position else None):
        found = _list(checker, messages)
    else:
        found = _text(checker, call.argument("template", 0))
    if filled := call.argument("partial_variables"):
        return fill(found, literals.value(checker, filled))
    return found


def fill(row: Row, values: Shape) -> Row:
    """The variables that are left once `values` are given in advance."""
    given = as_row(values)
    known = given is not None and given.rest is None
    return row._replace(
        optional=(*row.optional, *(given.fields if given and known else row.fields))
    )


def need(row: Row) -> Shape:
    """What a prompt with these variables asks of its input."""
    row = row._replace(rest=None)
    return row if len(row.fields.keys() - row.optional) > 1 else RowOrValue(row)


def variables_of(prompt: Summary | None) -> Row:
    """The inverse of `need`."""
    match prompt:
        case Summary(needs=[Row() as row] | [RowOrValue(row)]):
            return row
    return UNREAD


def _text(checker: Checker, template: Expression | None) -> Row:
    text = literals.text_with_gaps(checker, template)
    names = (name for name in variables(text) if literals.GAP not in name)
    return Row(dict.fromkeys(names, ANY), rest=ANY if literals.GAP in text else None)


def _list(checker: Checker, messages: Expression) -> Row:
    match checker.resolve(messages):
        case nodes.OpExpr(op="+", left=left, right=right):
            return _joined([_list(checker, left), _list(checker, right)])
        case nodes.ListExpr(items=items) | nodes.TupleExpr(items=items):
            return _joined([of_message(checker, each) for each in items])
    return UNREAD


def of_message(checker: Checker, message: Expression) -> Row:
    """The variables of one entry of a chat prompt."""
    message = checker.resolve(message)
    match literals.items(checker, message):
        case [role, content] if literals.text(checker, role) == "placeholder":
            return _placeholders(checker, list(_text(checker, content).fields), optional=True)
        case [role, content] if literals.text(checker, role):
            return _content(checker, content)
    if not isinstance(message, nodes.CallExpr):
        return _text(checker, message)
    call = Call(message, library_name(callee_name(message)) or "")
    if call.name.endswith("Message"):
        return NOTHING
    if call.name == "MessagesPlaceholder" and not call.is_spread:
        name = literals.text(checker, call.argument("variable_name", 0))
        optional = literals.is_set(call.argument("optional"))
        return _placeholders(checker, [name] if name else [], optional=optional)
    match message.callee:
        case nodes.MemberExpr(name="from_template", expr=nodes.RefExpr(fullname=owner)):
            if (library_name(owner) or "").endswith("PromptTemplate") and len(message.args) == 1:
                return _content(checker, message.args[0])
    return _text(checker, message)


def _content(checker: Checker, content: Expression) -> Row:
    """Text, or content blocks with text at any depth."""
    entries = literals.entries(checker, checker.resolve(content))
    parts = literals.items(checker, content) or [value for _, value in entries or ()]
    return (
        _joined([_content(checker, each) for each in parts]) if parts else _text(checker, content)
    )


def _placeholders(checker: Checker, names: list[str], *, optional: bool) -> Row:
    messages = MayNarrowTo(checker.named("builtins.list", ANY))
    return Row(dict.fromkeys(names, messages), tuple(names) if optional else ())


def _joined(rows: list[Row]) -> Row:
    fields = {key: value for row in rows for key, value in row.fields.items()}
    required = {key for row in rows for key in row.fields if key not in row.optional}
    rest = next((row.rest for row in rows if row.rest), None)
    return Row(fields, tuple(key for key in fields if key not in required), rest)

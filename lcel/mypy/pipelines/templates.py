"""Prompts: the variables of a template are the row that it needs."""

from string import Formatter

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.names import FORMATTING, GAP, library_name
from lcel.mypy.algebra.shapes import ANY, MayNarrowTo, Row, RowOrValue, Shape, as_row
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import Call, callee_name, library_call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.statements import is_pipe, method_name, receiver

CLASSES = ("PromptTemplate", "ChatPromptTemplate")
MAKERS = ("from_template", "from_messages")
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
    found = PromptReader(checker).prompt(call)
    if filled := call.argument("partial_variables"):
        return fill(found, literals.value(checker, filled))
    return found


def parts_of(checker: Checker, node: nodes.Node) -> "PromptReader | None":
    """The texts and roles of a prompt, if this code makes one."""
    if not isinstance(node, nodes.CallExpr):
        return None
    if getattr(node.callee, "name", "") not in (*MAKERS, *CLASSES):
        return None
    call = library_call(checker, node)
    if call is None or (call.owner or call.name) not in CLASSES:
        return None
    reader = PromptReader(checker)
    reader.variables = reader.prompt(call)
    return reader


def filled_by(
    checker: Checker, call: nodes.CallExpr
) -> "tuple[PromptReader | None, dict[str | None, Expression]]":
    """The prompt that a call runs first, if it can be seen, and the values that it is given."""
    given: dict[str | None, Expression] = {}
    if method_name(call) in FORMATTING:
        given = dict(zip(call.arg_names, call.args))
    elif method_name(call) in ("invoke", "ainvoke", "stream", "astream"):
        argument = Call(call).argument("input", 0)
        given = (literals.keyed(checker, argument) if argument else None) or {}
    if not given:
        return None, {}
    return run_first(checker, call), given


def run_first(checker: Checker, call: nodes.CallExpr) -> "PromptReader | None":
    """The prompt at the head of what a call runs."""
    step = checker.resolve(receiver(call))
    while isinstance(step, nodes.OpExpr) and is_pipe(step):
        step = checker.resolve(step.left)
    return parts_of(checker, step)


def place_of(checker: Checker, part: Expression, prompt: nodes.Node) -> nodes.Node:
    """Where to blame a part of a prompt: in place, unless it is in another module."""
    return part if checker.sources.home(part) is checker.sources.home(prompt) else prompt


def fill(row: Row, values: Shape) -> Row:
    """The variables that are left once `values` are given in advance."""
    given = as_row(values)
    if given is None or given.rest is not None:
        given = row  # Values that cannot all be seen may fill any variable.
    return row._replace(optional=(*row.optional, *given.fields))


def need(row: Row) -> Shape:
    """What a prompt with these variables asks of its input."""
    row = row._replace(rest=None)
    # A template with one variable also takes that variable's value by itself.
    return row if len(row.fields.keys() - row.optional) > 1 else RowOrValue(row)


def variables_of(prompt: Summary | None) -> Row:
    """The inverse of `need`."""
    match prompt:
        case Summary(needs=[Row() as row] | [RowOrValue(row)]):
            return row
    return UNREAD


class PromptReader:
    """Reads the variables of a prompt. On the way it keeps each template's text, and each role."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.texts: list[Expression] = []
        self.roles: list[Expression] = []
        #: The contents of the message objects, which are no templates.
        self.fixed: list[Expression] = []
        #: The contents of the `(role, content)` pairs that a loop makes of some data.
        self.looped: list[Expression] = []
        self.variables = UNREAD

    def prompt(self, call: Call) -> Row:
        position = 1 if call.name == ".from_messages" else None
        style = call.argument("template_format", position)
        # Jinja and Mustache write their variables in other ways.
        if call.is_spread or (style and literals.text(self._checker, style) != "f-string"):
            return UNREAD
        takes_messages_first = "Chat" in call.name or call.name == ".from_messages"
        messages = call.argument("messages", 0 if takes_messages_first else None)
        if messages:
            return self._list(messages)
        return self._text(call.argument("template", 0))

    def message(self, written: Expression) -> Row:
        """The variables of one entry of a chat prompt."""
        checker = self._checker
        if isinstance(written, nodes.StarExpr):
            self._list(written.expr)
            return UNREAD
        message = checker.resolve(written)
        keyed = literals.keyed(checker, message) or {}
        if keyed.keys() == {"role", "content"}:
            return self._spoken(keyed["role"], keyed["content"])
        match literals.items(checker, message):
            case [role, content]:
                return self._spoken(role, content)
        if not isinstance(message, nodes.CallExpr):
            return self._text(message) if self._is_text(message) else UNREAD
        call = Call(message, library_name(callee_name(message)) or "")
        if call.name.endswith("Message"):
            self.fixed += filter(None, [call.argument("content", 0)])
            return NOTHING
        if call.name == "MessagesPlaceholder" and not call.is_spread:
            name = literals.text(checker, call.argument("variable_name", 0))
            optional = literals.is_set(call.argument("optional"))
            return self._placeholders([name] if name else [], optional=optional)
        match message.callee:
            case nodes.MemberExpr(name="from_template", expr=nodes.RefExpr(fullname=owner)):
                is_a_template = (library_name(owner) or "").endswith("PromptTemplate")
                if is_a_template and len(message.args) == 1:
                    return self._content(message.args[0])
        return self._text(message) if self._is_text(message) else UNREAD

    def _spoken(self, role: Expression, content: Expression) -> Row:
        name = literals.text(self._checker, role)
        if name is None:
            return UNREAD
        self.roles.append(role)
        if name == "placeholder":
            # `("placeholder", "{history}")` is short for an optional `MessagesPlaceholder`.
            return self._placeholders([*self._text(content).fields], optional=True)
        return self._content(content)

    def _list(self, messages: Expression) -> Row:
        match self._checker.resolve(messages):
            case nodes.OpExpr(op="+", left=left, right=right):
                return _joined([self._list(left), self._list(right)])
            case nodes.ListExpr(items=items) | nodes.TupleExpr(items=items):
                return _joined([self.message(each) for each in items])
            case nodes.ListComprehension(generator=loop):
                self._note_looped(loop.left_expr)
            case _:
                for item, _ in elements(self._checker.sources, messages).found:
                    self._note_looped(item)
        return UNREAD

    def _note_looped(self, pair: Expression) -> None:
        """A role that is read from data shows that the content is a turn of a past chat."""
        match literals.items(self._checker, pair):
            case [nodes.IndexExpr() | nodes.MemberExpr() as role, content]:
                if literals.text(self._checker, role) is None and _is_plainly_read(content):
                    self.looped.append(content)

    def _content(self, content: Expression) -> Row:
        """Text, or content blocks with text at any depth."""
        entries = literals.entries(self._checker, self._checker.resolve(content))
        parts = literals.items(self._checker, content) or [value for _, value in entries or ()]
        if not parts:
            return self._text(content)
        return _joined([self._content(each) for each in parts])

    def _text(self, template: Expression | None) -> Row:
        """The variables of a text, which a condition or a table may choose among several."""
        if template is None:
            return UNREAD
        sources = self._checker.sources
        choices = [each for each in sources.follow(template) if not is_none(each.expr)]
        if len(choices) < 2:
            return self._one_text(template)
        rows = []
        for text, frame in choices:
            with sources.within(frame):
                rows.append(self._one_text(text))
        return _one_of(rows)

    def _one_text(self, template: Expression) -> Row:
        self.texts.append(template)
        text = literals.text_with_gaps(self._checker, template)
        names = (name for name in variables(text) if GAP not in name)
        return Row(dict.fromkeys(names, ANY), rest=ANY if GAP in text else None)

    def _is_text(self, expr: Expression) -> bool:
        return literals.text_with_gaps(self._checker, expr) != GAP

    def _placeholders(self, names: list[str], *, optional: bool) -> Row:
        messages = MayNarrowTo(self._checker.named("builtins.list", ANY))
        return Row(dict.fromkeys(names, messages), tuple(names) if optional else ())


def _is_plainly_read(content: Expression) -> bool:
    """A call might escape its braces."""
    return isinstance(content, nodes.IndexExpr | nodes.MemberExpr)


def _one_of(rows: list[Row]) -> Row:
    """A caller may choose its keys by the same condition, so only those of all are required."""
    joined = _joined(rows)
    required = set.intersection(*({*row.fields} for row in rows))
    return joined._replace(optional=tuple(sorted(joined.fields.keys() - required)))


def _joined(rows: list[Row]) -> Row:
    fields = {key: value for row in rows for key, value in row.fields.items()}
    required = {key for row in rows for key in row.fields if key not in row.optional}
    rest = next((row.rest for row in rows if row.rest), None)
    return Row(fields, tuple(key for key in fields if key not in required), rest)

"""What goes wrong when a value is made into messages, for a model or by `add_messages`."""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import Instance, ProperType, Type, UnionType, get_proper_type

from lcel.mypy.algebra.names import is_library_class, library_instance, library_name
from lcel.mypy.algebra.phrases import lacking, listing
from lcel.mypy.algebra.shapes import ANY, Row, arguments, as_row, is_unknown
from lcel.mypy.facts.records import Problem, Where
from lcel.mypy.pipelines import templates
from lcel.mypy.pipelines.rows import as_type, plain_dict
from lcel.mypy.pipelines.summary import runnable_arguments
from lcel.mypy.pipelines.wording import code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import Call, agent_call, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.makers import makes_another_agent
from lcel.mypy.syntax.statements import is_an_invoke, method_name, receiver
from lcel.mypy.values.graphs import is_reshaped, message_type
from lcel.mypy.values.kinds import in_common, is_a_model, item_of, options
from lcel.mypy.values.outputs import call_giving
from lcel.mypy.values.trace import Trace

USUAL_ROLES = ("system", "human", "user", "ai", "assistant", "tool")
GIVING_A_CHAT = ("add_messages", "filter_messages", "merge_message_runs", "trim_messages")
ROLES = (*USUAL_ROLES, "developer", "function", "remove")


def items_of(trace: Trace, chat: Expression) -> list[Expression]:
    """The messages that can be seen. A pair such as `("user", text)` is one, and not a list."""
    if isinstance(trace.checker.resolve(chat), nodes.TupleExpr):
        return []
    return [each.expr for each in elements(trace.sources, chat).found]


def made_chat(checker: Checker, expr: Expression) -> Type | None:
    """Given messages, these give a list of them. Their overloads leave mypy in doubt."""
    if not isinstance(expr, nodes.CallExpr) or library_name(callee_name(expr)) not in GIVING_A_CHAT:
        return None
    if not expr.args or expr.arg_names[0] not in (None, "messages"):
        return None
    message = message_type(checker, is_lcels=callee_name(expr).startswith("lcel."))
    return checker.named("builtins.list", message)


def of_some_agent(checker: Checker, expr: Expression) -> Type | None:
    """What an agent gives has a chat, also if it is one of several, or another package's."""
    if not is_an_invoke(expr):
        return None
    call = Call(expr)
    if is_reshaped(checker, call) or call.argument("stream_mode"):
        return None
    if not is_some_agent(checker, receiver(expr)):
        return None
    chat = checker.named("builtins.list", message_type(checker, is_lcels=False))
    return call_giving(checker, expr, as_type(checker, Row({"messages": chat}, rest=ANY)))


def is_some_agent(checker: Checker, step: Expression) -> bool:
    values = [each.expr for each in checker.sources.follow(step)]
    made = [each for each in values if not is_none(each)]
    others = [each for each in made if not agent_call(each)]
    return bool(made) and all(makes_another_agent(checker.sources, each) for each in others)


def content_in_a_chat(checker: Checker, expr: Expression) -> Type | None:
    """`result["messages"][-1].content` is a message's, even if nothing is known of `result`."""
    if not isinstance(expr, nodes.MemberExpr) or expr.name != "content":
        return None
    item = checker.resolve(expr.expr)
    if not isinstance(item, nodes.IndexExpr) or not checker.sources.home(expr).uses_a_library:
        return None
    match checker.resolve(item.base):
        case nodes.IndexExpr(index=nodes.StrExpr(value="messages")):
            pass
        case nodes.CallExpr(args=[nodes.StrExpr(value="messages"), *_]):
            pass
        case _:
            return None
    if not is_unknown(get_proper_type(checker.known_type(expr))):
        return None
    text = checker.named("builtins.str")
    blocks = checker.named("builtins.list", UnionType([text, plain_dict(checker)]))
    return UnionType([text, blocks, ANY])


def faults_in_call(trace: Trace, call: nodes.CallExpr) -> Iterator[Problem]:
    """In what a model is given, or in the content of a new message."""
    if library_name(callee_name(call)) in ("AIMessage", "HumanMessage", "SystemMessage"):
        yield from _in_text(trace, Call(call).argument("content", 0))
    elif method_name(call) in ("invoke", "ainvoke", "stream", "astream"):
        given = Call(call).argument("input", 0)
        if given and _takes_a_chat(trace, receiver(call), given):
            yield from faults_in_list(trace, given)
            yield from _in_text(trace, given)
        yield from _in_variables(trace, call)
    elif method_name(call) == "append" and call.args and _is_a_history(trace, receiver(call)):
        yield from _said_by_the_user(trace, call.args[0])


def faults_in_dict(trace: Trace, written: nodes.DictExpr) -> Iterator[Problem]:
    """Whichever graph it is for, `{"messages": [...]}` holds no lists."""
    chat = (literals.keyed(trace.checker, written) or {}).get("messages")
    if chat is None:
        return
    for item in items_of(trace, chat):
        if library_instance(item_of(trace.type_of(item) or ANY), "BaseMessage"):
            yield _nested(item)


def _is_a_history(trace: Trace, listed: Expression) -> bool:
    """Whether a list has messages, or is declared to."""
    held = trace.type_of(listed) or trace.checker.known_type(listed)
    return library_instance(in_common(options(item_of(held) or ANY)), "BaseMessage") is not None


def _in_variables(trace: Trace, call: nodes.CallExpr) -> Iterator[Problem]:
    """A message that is put where a template has `{text}`."""
    prompt, given = templates.filled_by(trace.checker, call)
    for key, value in given.items():
        is_text = prompt is not None and prompt.variables.fields.get(key or "") == ANY
        if is_text and library_instance(trace.type_of(value), "BaseMessage"):
            yield _shown_whole(value)


def _takes_a_chat(trace: Trace, step: Expression, given: Expression) -> bool:
    held = trace.type_of(step)
    if held is None:  # Whatever it is, it is given some messages.
        items = map(trace.type_of, items_of(trace, given))
        return any(library_instance(each, "BaseMessage") for each in items)
    runnable = library_instance(held, "Runnable")
    taken = runnable_arguments(runnable)[0] if runnable else ANY
    return any(library_instance(each, "PromptValue") for each in options(taken))


def _in_text(trace: Trace, text: Expression | None) -> Iterator[Problem]:
    pieces = literals.pieces(trace.checker, text) if text else []
    if not any(isinstance(each, str) for each in pieces):
        return
    for piece in pieces:
        if isinstance(piece, Expression) and library_instance(trace.type_of(piece), "BaseMessage"):
            yield _shown_whole(piece)


def _shown_whole(message: Expression) -> Problem:
    problem = "is a message, so the model is shown all its fields"
    return Problem(message, f'"{code(message)}" {problem}; its text is ".text"')


def _nested(chat: Expression) -> Problem:
    return Problem(chat, f'"{code(chat)}" is a list inside a list of messages; write *{code(chat)}')


def faults_in_write(trace: Trace, given: Where | None) -> Iterator[Problem]:
    """`add_messages` takes a list of messages, or one alone."""
    if not isinstance(given, Expression):
        return
    yield from faults_in_list(trace, given)
    for item in items_of(trace, given) or [given]:
        if item is given:
            yield from faults_in_message(trace, item)
        yield from _said_by_the_user(trace, item)


def faults_in_list(trace: Trace, chat: Expression) -> Iterator[Problem]:
    for item in items_of(trace, chat):
        if _is_a_chat(trace, item):
            yield _nested(item)
        else:
            yield from faults_in_message(trace, item)


def faults_in_message(trace: Trace, given: Expression) -> Iterator[Problem]:
    checker = trace.checker
    fields = literals.keyed(checker, given)
    if fields is not None:
        yield from _in_dict(trace, given, fields)
    elif isinstance(pair := checker.resolve(given), nodes.TupleExpr) and len(pair.items) == 2:
        yield from _in_pair(trace, *pair.items)
    elif (held := trace.type_of(given)) and all(map(_is_no_message, options(held))):
        kind = describe(checker, held)
        yield Problem(given, f'"{code(given)}" is "{kind}", and no message can be made of that')


def _in_dict(
    trace: Trace, given: Expression, fields: dict[str | None, Expression]
) -> Iterator[Problem]:
    if None in fields or "lc" in fields:
        return  # It has further keys, or is a message that LangChain has serialised.
    role = fields.get("role") or fields.get("type")
    if role and "content" in fields:
        yield from _in_pair(trace, role, fields["content"])
        return
    wanted = "content" if role else "role"
    have = lacking(wanted, filter(None, fields))
    yield Problem(given, f'a message needs key "{wanted}", but this dict has {have}')


def _in_pair(trace: Trace, role: Expression, content: Expression) -> Iterator[Problem]:
    name = literals.text(trace.checker, role)
    if name is not None and name not in ROLES:
        yield Problem(role, f'"{name}" is no role; write one of {listing(USUAL_ROLES)}')
    elif name is not None and (held := trace.type_of(content)) and is_a_model(held):
        kind = describe(trace.checker, held)
        yield Problem(content, f'a message\'s content is text, but "{code(content)}" is "{kind}"')
    elif name is not None:
        yield from _in_text(trace, content)


def _said_by_the_user(trace: Trace, item: Expression) -> Iterator[Problem]:
    """In a chat, a bare text is the user's."""
    match trace.checker.resolve(item):
        case nodes.MemberExpr(name="content" | "text", expr=reply):
            if library_instance(trace.type_of(reply), "AIMessage"):
                problem = "is a reply's text, which a chat takes for the user's"
                yield Problem(item, f'"{code(item)}" {problem}; add the reply itself')


def _is_a_chat(trace: Trace, item: Expression) -> bool:
    """Whether an item is itself a list of messages."""
    held = item_of(trace.type_of(item) or ANY)
    if library_instance(held, "BaseMessage"):
        return True
    inner = items_of(trace, item)
    if not inner:
        return False
    is_a_message = library_instance(trace.type_of(inner[0]), "BaseMessage") is not None
    return is_a_message or literals.keyed(trace.checker, inner[0]) is not None


def _is_no_message(held: ProperType) -> bool:
    """A structured output, a document, a graph's result, or a reply that was never awaited."""
    if row := as_row(held):
        return row.rest is None and "content" not in row.fields
    if arguments(held, "typing.Coroutine"):
        return True
    if not isinstance(held, Instance) or library_instance(held, "BaseMessage"):
        return False
    return is_a_model(held) or (is_library_class(held.type) and not held.type.is_abstract)

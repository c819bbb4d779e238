"""Whether a function can take what it is given, where the function or the value is a library's."""

import sys
from collections.abc import Collection, Iterator
from typing import TypeAlias

from mypy import nodes
from mypy.argmap import map_actuals_to_formals
from mypy.nodes import CallExpr, Expression, MemberExpr
from mypy.server.subexpr import get_subexpressions
from mypy.typeops import make_simplified_union
from mypy.types import CallableType, FunctionLike, Instance, ProperType, Type, get_proper_type

from lcel.mypy.algebra.names import (
    RUNNING,
    is_library_class,
    is_library_method,
    is_ours,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY, is_unknown, literal_text
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import briefly, code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.statements import method_name, receiver, within
from lcel.mypy.values.kinds import can_be, is_a_context_manager, is_a_model, item_of, options
from lcel.mypy.values.operations import misuses
from lcel.mypy.values.trace import Trace

#: A text with fewer words than this may well be meant as the one item of a tuple.
FEWEST_WORDS = 4
#: The parameters that take more than their annotations say, in some of the classes that have them.
TAKING_MORE: list[tuple[Collection[str], str, int | None]] = [
    (["bind_tools"], "tool_choice", None),
    (["RunnableAssign"], "mapper", 0),
    (["ToolMessage"], "content", 0),
    (["put", "aput"], "value", 2),
    (["invoke", "ainvoke"], "stream_mode", None),
    (RUNNING, "context", None),
]

#: An argument, and a type that it may have.
Judged: TypeAlias = tuple[Expression, Type]


def is_librarys_call(trace: Trace, call: CallExpr) -> bool:
    if isinstance(call.callee, MemberExpr) and call.callee.node is None:
        owner = get_proper_type(trace.type_of(call.callee.expr))
        made = getattr(call.callee.expr, "node", None)
        info = owner.type if isinstance(owner, Instance) else made
        return isinstance(info, nodes.TypeInfo) and is_library_method(info, call.callee.name)
    return library_name(callee_name(call)) is not None


def signatures(trace: Trace, call: CallExpr) -> list[CallableType]:
    """The ways to call the function, or none if they are not known."""
    callee, checker = call.callee, trace.checker
    if getattr(getattr(callee, "node", None), "typeddict_type", None):
        return []  # To call a `TypedDict` is to call `dict`.
    owner = trace.evident(callee.expr) if isinstance(callee, MemberExpr) else None
    if owner and isinstance(callee, MemberExpr) and len(options(owner)) == 1:
        held = get_proper_type(checker.member(options(owner)[0], callee.name).type)
    else:
        held = get_proper_type(checker.known_type(callee))
    if not isinstance(held, FunctionLike) or _is_made_up(held):
        return []
    return held.items


def _is_made_up(function: FunctionLike) -> bool:
    """LangChain's models take aliases and convert values, which their fields do not show."""
    if not function.is_type_obj() or not is_library_class(function.type_object()):
        return False
    constructor = function.type_object().get("__init__")
    if constructor is None:
        return True
    return constructor.plugin_generated and is_a_model(function.items[0].ret_type)


def wrong_shape(trace: Trace, call: CallExpr, ways: list[CallableType]) -> Problem | None:
    """An unknown keyword, or too many or too few arguments."""
    if any(kind.is_star() for kind in call.arg_kinds):
        return None
    written = call
    if any(map(_hides_keywords, ways)):
        call = _with_only(call, {name for way in ways for name in way.arg_names})
    if not ways or any(trace.checker.takes(each, call) for each in ways):
        return None
    if len(ways) > 1 and not call.args:
        return None  # Overloads often leave out a default that their function has.
    name = f'"{code(call.callee)}"'
    known = [each for way in ways for each in way.arg_names if each]
    for keyword, value in zip(call.arg_names, call.args):
        if keyword and keyword not in known and not any(each.is_kw_arg for each in ways):
            return Problem(
                value, f'{name} takes no keyword "{keyword}"{suggestion(keyword, known)}'
            )
    parameters = zip(ways[0].arg_names, ways[0].arg_kinds)
    required = ", ".join(each or "_" for each, kind in parameters if kind.is_required())
    return Problem(written, f"{name} is called with the wrong arguments: it needs ({required})")


def _with_only(call: CallExpr, keywords: set[str | None]) -> CallExpr:
    kept = [at for at, name in enumerate(call.arg_names) if name is None or name in keywords]
    shorter = CallExpr(
        call.callee,
        [call.args[at] for at in kept],
        [call.arg_kinds[at] for at in kept],
        [call.arg_names[at] for at in kept],
    )
    shorter.set_line(call)
    return shorter


def _hides_keywords(signature: CallableType) -> bool:
    """LangGraph takes its former keywords in a `**kwargs` that is declared to be empty."""
    written: object = signature.definition
    if signature.is_type_obj():
        written = signature.type_object().get_method("__init__")
    written = written.func if isinstance(written, nodes.Decorator) else written
    declared = getattr(written, "type", None)
    return any(each.unpack_kwargs for each in getattr(declared, "items", ()))


def wrong_kinds(
    trace: Trace, call: CallExpr, ways: list[CallableType], given: list[Judged]
) -> Iterator[tuple[Expression, Type, Type]]:
    """Each argument that no way to call the function takes, with its type and the wanted one."""
    fitting = [each for each in ways if trace.checker.takes(each, call)]
    for argument, held in given:
        wanted = [_formal(call, each, argument) for each in fitting]
        if wanted and not any(_takes(each, held) for each in wanted):
            yield argument, held, wanted[0]


def mismatch(trace: Trace, call: CallExpr, held: Type, wanted: Type) -> str:
    checker = trace.checker
    given = " | ".join(describe(checker, each) for each in options(held) if not is_unknown(each))
    needed = briefly(describe(checker, make_simplified_union([wanted])))
    problem = f'"{code(call.callee)}" needs "{needed}", but is given "{given}"'
    if is_a_context_manager(held):
        return f'{problem}; open it in a "with"'
    if not library_instance(held, "BaseMessage"):
        return problem
    if any(can_be(held, item) for item in map(item_of, options(wanted)) if item):
        return f"{problem}; put it in a list"
    return f'{problem}; its text is ".text"'


def _formal(call: CallExpr, signature: CallableType, argument: Expression) -> Type:
    formals = map_actuals_to_formals(
        call.arg_kinds, call.arg_names, signature.arg_kinds, signature.arg_names, lambda _: ANY
    )
    index = call.args.index(argument)
    unpacked, keyword = signature.with_unpacked_kwargs(), call.arg_names[index]
    if keyword and keyword in unpacked.arg_names and not unpacked.is_kw_arg:
        return unpacked.arg_types[unpacked.arg_names.index(keyword)]
    for actuals, kind, declared in zip(formals, signature.arg_kinds, signature.arg_types):
        if index in actuals and kind != nodes.ARG_STAR2 and not call.arg_kinds[index].is_star():
            return declared
    return ANY


def _takes(wanted: Type, held: Type) -> bool:
    if not can_be(held, wanted):
        return False
    # A message can be looped over, and so can a list of them, but neither gives text.
    wants_texts = _is_text(item_of(wanted) or ANY) and not _is_text(wanted)
    is_no_text = library_instance(held, "BaseMessage") or not can_be(
        item_of(held) or ANY, item_of(wanted) or ANY
    )
    return not (wants_texts and is_no_text)


def _is_an_object(held: Type) -> bool:
    return any(library_instance(held, name) for name in ("BaseMessage", "Document"))


def _is_text(held: Type) -> bool:
    held = get_proper_type(held)
    return isinstance(held, Instance) and held.type.fullname == "builtins.str"


def argument_problems(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """A library's function is held against all that is evident, any other against traced values."""
    is_librarys = is_librarys_call(trace, call)
    judge = trace.evident if is_librarys else trace.type_of
    judged = [each for each in call.args if not _may_be_anything(trace, call, each)]
    given: list[Judged] = []
    for argument in judged:
        types = [judge(argument), *_left_unopened(trace, argument)]
        given += [(argument, held) for held in types if held]
    if not given and not is_librarys and callee_name(call) not in SERIALISING:
        return
    ways = signatures(trace, call)
    if is_librarys and (problem := wrong_shape(trace, call, ways) or _lacks_a_field(call)):
        yield problem
        return
    if is_librarys:
        yield from _wrong_choices(trace, call, ways)
        yield from _wrong_items(trace, call, ways)
        yield from _schema_without_fields(trace, call)
    yield from _unserialisable(trace, call)
    for argument, held, wanted in wrong_kinds(trace, call, ways, given):
        if is_librarys and _has_a_rule_of_its_own(trace, call, argument):
            continue
        if method_name(call) == "extend" and item_of(held):
            continue  # A list takes any items, as with `append`.
        if is_librarys or _is_sure_to_mind(trace, call, ways[0]):
            yield Problem(argument, mismatch(trace, call, held, wanted))
        elif trace.helper(call):
            is_harmless = not _fails_inside(trace, call)
            yield Problem(argument, mismatch(trace, call, held, wanted), is_warning=is_harmless)


def _left_unopened(trace: Trace, argument: Expression) -> Iterator[Type]:
    """A factory may choose among databases, and forget to open only one of them."""
    for value, _ in trace.sources.follow(argument):
        held = trace.type_of(value) if isinstance(value, CallExpr) else None
        home = trace.sources.home(value)
        is_opened_by_hand = any(home.attributes_named(each) for each in OPENING)
        if held and not is_opened_by_hand and is_a_context_manager(held):
            yield held


OPENING = ("__enter__", "__aenter__", "enter_context", "enter_async_context")


def _has_a_rule_of_its_own(trace: Trace, call: CallExpr, argument: Expression) -> bool:
    """`unknown-node` and `stray-comma` have better advice."""
    is_a_target = method_name(call) == "add_edge" and argument is call.args[-1]
    return is_a_target or is_a_text_in_a_tuple(trace, argument)


def is_a_text_in_a_tuple(trace: Trace, value: Expression) -> bool:
    match trace.checker.resolve(value):
        case nodes.TupleExpr(items=[only]):
            return len(literals.text_with_gaps(trace.checker, only).split()) >= FEWEST_WORDS
    return False


def _lacks_a_field(call: CallExpr) -> Problem | None:
    """A message's constructor takes any keywords, and leaves it to pydantic to miss a field."""
    made = getattr(call.callee, "node", None)
    written = Call(call, "")
    if not isinstance(made, nodes.TypeInfo) or written.is_spread or is_ours(made):
        return None
    name = library_name(made.fullname) or ""
    given = {*written.keywords}
    if written.positional or "content_blocks" in given:
        given.add("content")
    for field in REQUIRED_FIELDS.get(name, ()):
        if field not in given:
            return Problem(call, f'"{name}" needs the keyword "{field}"')
    return None


REQUIRED_FIELDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("AIMessage", "HumanMessage", "SystemMessage"), ("content",)),
    "ToolMessage": ("content", "tool_call_id"),
}


def _wrong_choices(trace: Trace, call: CallExpr, ways: list[CallableType]) -> Iterator[Problem]:
    """A text that nearly is one of the few that a parameter takes."""
    fitting = [each for each in ways if trace.checker.takes(each, call)]
    for argument in call.args:
        if not isinstance(argument, nodes.StrExpr | nodes.ListExpr):
            continue
        wanted = [each for way in fitting for each in options(_formal(call, way, argument))]
        if isinstance(argument, nodes.StrExpr):
            yield from _wrong_choice(call, argument, wanted)
            continue
        items = [each for listed in filter(None, map(item_of, wanted)) for each in options(listed)]
        for item in argument.items:
            if isinstance(item, nodes.StrExpr):
                yield from _wrong_choice(call, item, items)


def _wrong_choice(
    call: CallExpr, text: nodes.StrExpr, wanted: list[ProperType]
) -> Iterator[Problem]:
    if any(_is_text(each) or is_unknown(each) for each in wanted):
        return
    choices = [*filter(None, map(literal_text, wanted))]
    if text.value not in choices and (near := suggestion(text.value, choices)):
        yield Problem(text, f'"{code(call.callee)}" does not take "{text.value}"{near}')


def _wrong_items(trace: Trace, call: CallExpr, ways: list[CallableType]) -> Iterator[Problem]:
    """An item that is put into a list of tools, middleware or documents, and is of another kind."""
    fitting = [each for each in ways if trace.checker.takes(each, call)]
    for argument in call.args:
        wanted = [each for way in fitting for each in options(_formal(call, way, argument))]
        item = make_simplified_union([*filter(None, map(item_of, wanted))])
        kinds = [name for name in LISTED if any(library_instance(e, name) for e in options(item))]
        if not kinds or any(map(is_unknown, wanted)):
            continue
        for value, _ in elements(trace.sources, argument).found:
            held = trace.evident(value)
            if held and not can_be(held, item):
                given = briefly(describe(trace.checker, held))
                problem = f'needs a list of {LISTED[kinds[0]]}, but this item is "{given}"'
                yield Problem(value, f'"{code(call.callee)}" {problem}')


LISTED = {"AgentMiddleware": "middleware objects", "BaseTool": "tools", "Document": "documents"}


def _schema_without_fields(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """A schema is declared as any class, but a model fills in fields, and `list[str]` has none."""
    if method_name(call) != "with_structured_output":
        return
    schema = Call(call, "").argument("schema", 0)
    named = schema.base if isinstance(schema, nodes.IndexExpr) else schema
    if schema and getattr(named, "fullname", "") in WITHOUT_FIELDS:
        yield Problem(schema, f'"{code(schema)}" is no schema; make it a field of a class')


WITHOUT_FIELDS = {f"builtins.{name}" for name in ("list", "str", "int", "float", "bool")}
WITHOUT_FIELDS |= {"typing.List", "typing.Literal"}
SERIALISING = ("json.dump", "json.dumps")


def _unserialisable(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """`json` is declared to take anything, but knows no pydantic model unless it is told how."""
    is_told = {"default", "cls"} & {*call.arg_names} or Call(call, "").is_spread
    if callee_name(call) not in SERIALISING or is_told or not call.args:
        return
    inside = literals.keyed(trace.checker, call.args[0]) or {}
    for value in (call.args[0], *inside.values()):
        held = trace.type_of(value) or ANY
        if is_a_model(held) or is_a_model(item_of(held) or ANY):
            problem = f'is "{describe(trace.checker, held)}", which JSON cannot hold'
            yield Problem(value, f'"{code(value)}" {problem}')


def _may_be_anything(trace: Trace, call: CallExpr, argument: Expression) -> bool:
    name = getattr(call.callee, "name", "")
    for functions, keyword, position in TAKING_MORE:
        if name in functions and argument is Call(call, "").argument(keyword, position):
            return True
    return _is_a_steps_input(trace, call, argument)


def _is_a_steps_input(trace: Trace, call: CallExpr, argument: Expression) -> bool:
    """Whether it goes to a pipeline or a graph, whose own rules know better what will do."""
    if method_name(call) not in RUNNING or argument is not call.args[0]:
        return False
    step = trace.type_of(receiver(call))
    return not any(library_instance(step, each) for each in TAKING_AS_DECLARED)


#: The classes whose declared input is all that there is to know.
TAKING_AS_DECLARED = ("BaseLanguageModel", "BaseChatModel", "BaseRetriever", "BaseOutputParser")


def _is_sure_to_mind(trace: Trace, call: CallExpr, signature: CallableType) -> bool:
    """Python's own functions, and pydantic's models, refuse a value of the wrong kind."""
    if signature.is_type_obj():
        made = signature.type_object()
        given = filter(None, map(trace.type_of, call.args))
        is_validated = is_a_model(signature.ret_type) and any(map(_is_an_object, given))
        return made.module_name == "builtins" or is_validated
    home = callee_name(call)
    if not home and method_name(call):
        if len(trace.sources.of(receiver(call))) > 1:
            return False  # mypy gives a name its first type, as `f` is a file of text or of bytes.
        owner = get_proper_type(trace.checker.known_type(receiver(call)))
        home = owner.type.fullname if isinstance(owner, Instance) else ""
    package, dot, _ = home.partition(".")
    return bool(dot) and package in sys.stdlib_module_names and not _is_a_containers(call)


def _is_a_containers(call: CallExpr) -> bool:
    """`items.append(x)` takes anything, whatever mypy has inferred from the first item."""
    return method_name(call) in OF_CONTAINERS


OF_CONTAINERS = ("append", "insert", "add", "get", "setdefault", "put", "remove", "index")


def _fails_inside(trace: Trace, call: CallExpr) -> bool:
    callee = trace.helper(call)
    if callee is None:
        return False
    inside = trace.in_helper(callee, call)
    if inside is trace:
        return False
    for node in (*within(callee.function, nested=True), *get_subexpressions(callee.function)):
        found = [*misuses(inside, node)]
        found += argument_problems(inside, node) if isinstance(node, CallExpr) else ()
        if any(not each.is_warning for each in found):
            return True
    return False

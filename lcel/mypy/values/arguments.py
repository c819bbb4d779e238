"""Whether a function can take what it is given, where the function or the value is a library's."""

import sys
from collections.abc import Collection, Iterator

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.server.subexpr import get_subexpressions
from mypy.typeops import make_simplified_union
from mypy.types import CallableType, Instance, Type, get_proper_type

from lcel.mypy.algebra.names import (
    RUNNING,
    library_instance,
)
from lcel.mypy.algebra.shapes import ANY, is_unknown
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import briefly, code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.statements import method_name, receiver, within
from lcel.mypy.values.contracts import broken_contracts, wrong_fields
from lcel.mypy.values.kinds import (
    can_be,
    is_a_context_manager,
    is_a_model,
    is_text,
    item_of,
    options,
)
from lcel.mypy.values.operations import misuses
from lcel.mypy.values.signatures import formal, is_librarys_call, signatures, wrong_shape
from lcel.mypy.values.trace import Knows, Trace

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


def argument_problems(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """A library's function is held against all that is evident, any other against traced values."""
    is_librarys = is_librarys_call(trace, call)
    given = _judged(trace, call, trace.evident if is_librarys else trace.type_of)
    if not given and not is_librarys and callee_name(call) not in SERIALISING:
        return
    ways = signatures(trace, call)
    fitting = [each for each in ways if trace.checker.takes(each, call)]
    if is_librarys:
        misshapen = None if fitting else wrong_shape(trace, call, ways)
        if problem := misshapen or wrong_fields(call):
            yield problem
            return
        yield from broken_contracts(trace, call, fitting)
    yield from _unserialisable(trace, call)
    for argument, held in given:
        wanted = [formal(call, each, argument) for each in fitting]
        if not wanted or any(_takes(each, held) for each in wanted):
            continue
        if is_librarys and _has_a_rule_of_its_own(trace, call, argument):
            continue
        if method_name(call) == "extend" and item_of(held):
            continue  # A list takes any items, as with `append`.
        problem = Problem(argument, _mismatch(trace, call, held, wanted[0]))
        if is_librarys or _is_sure_to_mind(trace, call, ways[0]):
            yield problem
        elif trace.helper(call):
            yield problem._replace(is_warning=not _fails_inside(trace, call))


def _judged(trace: Trace, call: CallExpr, judge: Knows) -> list[tuple[Expression, Type]]:
    """Each argument that its parameter's annotation is to judge, with each type it may have."""
    found = []
    for argument in call.args:
        if not _may_be_anything(trace, call, argument):
            types = [judge(argument), *_left_unopened(trace, argument)]
            found += [(argument, held) for held in types if held]
    return found


def _takes(wanted: Type, held: Type) -> bool:
    if not can_be(held, wanted):
        return False
    wanted_item = item_of(wanted) or ANY
    if is_text(wanted) or not is_text(wanted_item):
        return True
    # A message can be looped over, and so can a list of them, but neither gives text.
    if library_instance(held, "BaseMessage"):
        return False
    return can_be(item_of(held) or ANY, wanted_item)


def _mismatch(trace: Trace, call: CallExpr, held: Type, wanted: Type) -> str:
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


SERIALISING = ("json.dump", "json.dumps")


def _unserialisable(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    """`json` is declared to take anything, but knows no pydantic model unless it is told how."""
    is_told = {"default", "cls"} & {*call.arg_names} or Call(call).is_spread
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
        if name in functions and argument is Call(call).argument(keyword, position):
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


def _is_an_object(held: Type) -> bool:
    return any(library_instance(held, name) for name in ("BaseMessage", "Document"))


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
        if isinstance(node, CallExpr):
            found += argument_problems(inside, node)
        if any(not each.is_warning for each in found):
            return True
    return False

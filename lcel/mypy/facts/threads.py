"""Which thread a call names, and whether the code takes it for granted that the thread exists."""

from mypy.nodes import (
    AssignmentStmt,
    AwaitExpr,
    CallExpr,
    Expression,
    IndexExpr,
    MemberExpr,
    NameExpr,
    RefExpr,
    Var,
)

from lcel.mypy.algebra.names import GAP, RUNNING, THREADS
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.control import position
from lcel.mypy.syntax.statements import method_name, receiver, unconditional

CLOCKS = ("now", "time")
MAKING_IDS = ("uuid1", "uuid4", "uuid7", *CLOCKS)


def threads_named(checker: Checker, config: Expression | None) -> frozenset[str]:
    """The ids that a config may have, or none if they cannot be seen."""
    written = _thread_in(checker, config)
    if written is None:
        return frozenset()
    made = _maker_of_id(checker, written)
    # Two looks at the clock may give the same day.
    if made and getattr(made.callee, "name", None) not in CLOCKS:
        # The id is computed, so it is named after the place that makes it. No text has that name.
        return frozenset([f"{GAP}{position(made)}"])
    texts = [literals.text(checker, each) for each in _arguments_for(checker, written)]
    return frozenset() if None in texts else frozenset(filter(None, texts))


def may_come_back(checker: Checker, call: CallExpr, config: Expression | None) -> bool:
    """Whether a call may be made twice on one thread. An id may be made anew for each."""
    control = checker.sources.home(call).control
    written = _thread_in(checker, config)
    made = _maker_of_id(checker, written) if written else None
    repeater = control.repeater(call)
    return repeater is not None and not (made and control.repeater(made) is repeater)


def _maker_of_id(checker: Checker, thread: Expression) -> CallExpr | None:
    """The call, such as `uuid4()`, that is sure to make a thread's id a new one."""
    computed = (each for each in literals.pieces(checker, thread) if not isinstance(each, str))
    for piece in map(checker.resolve, computed):
        for part in unconditional(piece):
            if isinstance(part, CallExpr) and getattr(part.callee, "name", None) in MAKING_IDS:
                return part
    return None


def _thread_in(checker: Checker, config: Expression | None) -> Expression | None:
    outer = literals.keyed(checker, config) if config else None
    if not outer or "configurable" not in outer:
        return None
    return (literals.keyed(checker, outer["configurable"]) or {}).get("thread_id")


def _arguments_for(checker: Checker, value: Expression) -> list[Expression]:
    """For a parameter, what each call of its function passes. Anything else stands for itself."""
    if not isinstance(value, NameExpr) or not isinstance(value.node, Var):
        return [value]
    home = checker.sources.home(value)
    function = home.parameters.get(value.node)
    if function is None or function.info or home.of(value):
        return [value]
    name = value.name
    position = [each.variable.name for each in function.arguments].index(name)
    return [Call(each).argument(name, position) or value for each in home.calls_of(function)]


def blind_read(checker: Checker, call: Call) -> Expression | None:
    """`get_state(...).values[key]`, with no test before it, of a graph that only runs here."""
    home = checker.sources.home(call.expr)
    if call.name not in ("get_state", "aget_state") or not _is_private(checker, call.receiver):
        return None
    awaited = home.control.parent(call.expr)
    snapshot = _first_use(home, awaited if isinstance(awaited, AwaitExpr) else call.expr)
    member = home.control.parent(snapshot)
    if not isinstance(member, MemberExpr) or member.name != "values":
        return None
    read = home.control.parent(_first_use(home, member))
    return read if isinstance(read, IndexExpr) and not home.control.arms_around(read) else None


def _first_use(home: Bindings, value: Expression) -> Expression:
    """If the value is given a name, the next mention of that name."""
    match home.control.parent(value):
        case AssignmentStmt(lvalues=[NameExpr() as name]):
            later = [each for each in home.mentions(name.node) if each.line > name.line]
            return min(later, key=lambda each: (each.line, each.column), default=value)
    return value


def _is_private(checker: Checker, graph: Expression | None) -> bool:
    """Whether it is compiled here with a saver of its own, and is only used to call its methods."""
    if not isinstance(graph, NameExpr):
        return False
    home = checker.sources.home(graph)
    made = checker.resolve(graph)
    if not isinstance(made, CallExpr) or method_name(made) != "compile" or made not in home.control:
        return False
    saver = Call(made, "compile").argument("checkpointer", 0)
    if saver is None or not isinstance(checker.resolve(saver), CallExpr):
        return False
    if isinstance(saver, RefExpr) and len(_reads(home, saver)) > 1:
        return False
    return all(_is_run(home, each) for each in _reads(home, graph))


def _reads(home: Bindings, name: RefExpr) -> list[Expression]:
    targets = {each.target for each in home.all}
    return [each for each in home.mentions(name.node) if each not in targets]


def _is_run(home: Bindings, graph: Expression) -> bool:
    call = home.control.parent(home.control.parent(graph) or graph)
    if not isinstance(call, CallExpr) or method_name(call) not in (*RUNNING, *THREADS):
        return False
    return receiver(call) is graph

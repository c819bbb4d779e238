"""The notes for `lcel check` that say what was followed, and what was lost."""

from collections.abc import Callable

from mypy.nodes import CallExpr, Expression

from lcel.mypy.algebra.names import RUNNING, library_instance
from lcel.mypy.algebra.phrases import listing
from lcel.mypy.algebra.shapes import ANY, Both, Row, RowOrValue, Shape, is_unknown
from lcel.mypy.facts.records import Graph
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.pipelines.wording import describe, label
from lcel.mypy.program import Program
from lcel.mypy.reporting import place, tell
from lcel.mypy.survey import Subject
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import library_call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import is_pipe, method_name, receiver
from lcel.mypy.values import chats, older_chains
from lcel.mypy.values.kinds import options


def pipeline(checker: Checker, expr: Expression, summarise: Callable[[], Summary]) -> None:
    if not (checker.is_surveying() and checker.is_in_scope(expr)) or checker.is_ending():
        return
    call = library_call(checker, expr)
    if call and call.receiver and call.name not in (".pipe", ".assign", ".pick"):
        return  # It only wraps a step.
    summary = summarise()
    takes = describe(checker, _merged(summary.needs))
    gives = describe(checker, summary.output)
    text = summary.lost or f"takes {takes}, gives {gives}"
    tell(checker, Subject(place(checker, expr), "pipeline", bool(summary.lost), text))


def graph(checker: Checker, found: Graph) -> None:
    lost = _why_lost(found)
    keys = listing(sorted(found.state.channels) or ["no keys"])
    names = listing(dict.fromkeys(each.name for each in found.nodes) or ["no nodes"])
    text = lost or f"its state has {keys}, and it runs {names}"
    where = place(checker, found.where)
    tell(checker, Subject(where, "agent" if found.agent else "graph", bool(lost), text))


def lost_calls(program: Program) -> None:
    """An unknown value that is run on a dict, or is made with `|`, is no model but a pipeline."""
    checker = program.checker
    if checker.bindings.has_tests:
        return  # What a test runs is a fixture or a mock, and is counted where it is made.
    told: set[object] = set()
    for call in checker.bindings.calls:
        if method_name(call) not in RUNNING or not call.args:
            continue
        step = receiver(call)
        origin = checker.resolve(step)
        is_one = is_pipe(origin) or literals.keyed(checker, call.args[0]) is not None
        # It counts once, as one that is followed does, however often it is run.
        identity = checker.sources.symbol(origin) or origin
        if not is_one or identity in told or not _is_unknown(program, call):
            continue
        if checker.sources.is_undefined(origin):
            continue  # Nothing defines the name, so there is no pipeline to follow.
        told.add(identity)
        if keys := older_chains.known_keys(checker, step):
            text = f'takes "{keys.needs}", and adds {listing(keys.adds)}'
            tell(checker, Subject(place(checker, call), "pipeline", False, text))
        elif chats.is_some_agent(checker, step):
            tell(checker, Subject(place(checker, call), "agent", False, 'its state has "messages"'))
        else:
            where = origin if is_pipe(origin) and origin in checker.bindings.control else call
            text = f"the type of {label(step)} is not known: declare it as Runnable[X, Y]"
            tell(checker, Subject(place(checker, where), "pipeline", True, text))


def _is_unknown(program: Program, call: CallExpr) -> bool:
    step = receiver(call)
    if program.compiled(step):
        return False
    held = options(program.trace.type_of(step) or program.checker.known_type(step))
    if any(library_instance(each, "CompiledStateGraph") for each in held):
        return True
    return all(map(is_unknown, held))


def _why_lost(found: Graph) -> str:
    if found.state.is_open and not found.obstacle:
        return "the keys of its state are not known: declare them in a TypedDict, and name it here"
    if found.obstacle is None:
        return ""
    if found.agent:
        return f"the middleware on line {found.obstacle.line} is not known: list it in the call"
    return (
        f"line {found.obstacle.line} may give it nodes of unknown names, so its edges are "
        "unchecked: add them under literal names, and compile or return it where it is made"
    )


def _merged(needs: tuple[Shape, ...]) -> Shape:
    fields: dict[str, Shape] = {}
    others: list[Shape] = []
    for need in needs:
        row = need.row if isinstance(need, RowOrValue) else need
        if isinstance(row, Row):
            fields |= {key: each for key, each in row.fields.items() if key not in row.optional}
        else:
            others.append(row)
    parts = [Row(fields), *others] if fields else others
    return Both(tuple(parts)) if parts else ANY

"""An `Invocation`, from a call of a compiled graph."""

from mypy.nodes import DictExpr, Expression, StrExpr
from mypy.types import FunctionLike, Type, get_proper_type

from lcel.mypy.algebra.names import THREADS
from lcel.mypy.facts.effects import Exits
from lcel.mypy.facts.graphs import Readers, breakpoints
from lcel.mypy.facts.inside import may_be_addressed
from lcel.mypy.facts.records import Compilation, Exit, Invocation, Target, Value
from lcel.mypy.facts.surroundings import keys_read_beside
from lcel.mypy.facts.threads import blind_read, may_come_back, threads_named
from lcel.mypy.facts.values import Known
from lcel.mypy.pipelines import calling
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.checker import Checker

#: Every way to run a graph takes these, and the keywords of `stream`.
OPTIONS = ("context", "durability", "interrupt_before", "interrupt_after")


def read_run(
    readers: Readers, call: Call, held: Type, compiled: Compilation | None, *, is_configured: bool
) -> Invocation:
    """`is_configured` if the graph has been bound to a config."""
    checker = readers.checker
    is_about_a_thread = call.name in THREADS
    given = call.argument("values", 1) if is_about_a_thread else call.argument("input", 0)
    command = call_of(checker.resolve(given), "Command") if given else None
    config = call.argument("config", 0 if is_about_a_thread else 1)
    context = call.argument("context")
    names = [*breakpoints(checker, call)]
    if "update" in call.name and (node := call.argument("as_node", 2)):
        names.append(("as_node", Target(node, literals.text(checker, node))))
    is_open = call.is_spread or is_configured
    return Invocation(
        label=label(call.receiver or call.expr),
        where=call.expr,
        method=call.name,
        compilation=compiled,
        given=_given(readers, given) if given else None,
        resumes=is_about_a_thread or bool(command and command.argument("resume")),
        is_outermost=not is_open and calling.is_outermost(checker, call.expr),
        may_come_back=may_come_back(checker, call.expr, config),
        settings=None if is_open else calling.settings(checker, config),
        threads=threads_named(checker, config),
        blind_read=blind_read(checker, call),
        keywords=call.keywords,
        known_keywords=_keywords(checker, call, held),
        context=readers.value_of(context) if context else None,
        answer=_answer(readers, command),
        names=names,
        keys_read=keys_read_beside(checker.sources.home(call.expr), call.expr),
    )


def _given(readers: Readers, given: Expression) -> Exit:
    exits = Exits(readers.checker, readers.value_of)
    first, *others = exits.of(given)
    if others:
        return exits.unknown(given)._replace(update=exits.updates.update(given))
    return first._replace(where=given)


def _answer(readers: Readers, command: Call | None) -> Value | None:
    checker = readers.checker
    resume = command.argument("resume") if command else None
    if resume is None:
        return None
    answer = readers.value_of(resume)
    if isinstance(written := checker.resolve(resume), StrExpr | DictExpr):
        answer = Known.of(checker, literals.value(checker, written))  # This keeps which text it is.
    return None if may_be_addressed(answer) else answer


def _keywords(checker: Checker, call: Call, held: Type) -> list[str]:
    """The keywords that the call may be given, or none if it takes any."""
    if call.name in THREADS or "astream_" in call.name:
        return []
    known = [*OPTIONS]
    for method in ("stream", call.name):
        signature = get_proper_type(checker.member(held, method).type)
        if not isinstance(signature, FunctionLike):
            return []
        known += [name for each in signature.items for name in each.arg_names if name]
    return known

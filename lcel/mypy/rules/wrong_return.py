"""A function returns a message for a text, or a coroutine for its result.

Whoever trusts an annotation of `str` shows or stores all the message's fields. If a caller in the
same module reads it as a message, only the annotation is wrong, and this is a warning. An
`async def` that returns `step.ainvoke(...)` has left out an `await`, so the step never runs. So has
a node such as `lambda state: answer(state, model)`, if `answer` is async.

Bad:

    from langchain_core.language_models import FakeListChatModel

    def answer(question: str) -> str:
        return FakeListChatModel(responses=["Lima"]).invoke(question)

    assert f"It is {answer('The capital of Peru?')}." == "It is Lima."

Good:

    from langchain_core.language_models import FakeListChatModel

    def answer(question: str) -> str:
        return FakeListChatModel(responses=["Lima"]).invoke(question).text

    assert f"It is {answer('The capital of Peru?')}." == "It is Lima."
"""

from collections.abc import Iterator

from mypy import nodes
from mypy.types import CallableType, get_proper_type

from lcel.mypy.algebra.names import RUNNING, library_instance
from lcel.mypy.algebra.shapes import ANY, arguments
from lcel.mypy.facts.records import Graph, Problem
from lcel.mypy.facts.values import kind_of
from lcel.mypy.pipelines.functions import awaited
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import method_name, returned_by
from lcel.mypy.values.trace import Trace


def check(graph: Graph) -> Iterator[Problem]:
    if graph.is_lcels:
        return  # It awaits what a step returns.
    for step in graph.steps:
        for way in step.exits:
            if way.is_unawaited:
                problem = 'returns a coroutine, which never runs; await it in an "async def"'
                yield Problem(way.where, f"{step.label} {problem}", step.where)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.FuncDef):
        return
    signature = node.type if isinstance(node.type, CallableType) else None
    declared = awaited(signature.ret_type) if signature else ANY
    if kind_of(declared) == "text":
        yield from _messages(trace, node)
    if node.is_coroutine and not arguments(declared, "typing.Awaitable"):
        yield from _coroutines(trace, node)


def _coroutines(trace: Trace, function: nodes.FuncDef) -> Iterator[Problem]:
    for value in filter(None, returned_by(function)):
        is_a_run = method_name(trace.checker.resolve(value)) in RUNNING
        if is_a_run and kind_of(get_proper_type(trace.type_of(value) or ANY)) == "pending":
            problem = f'returns the coroutine "{code(value)}", which never runs; write await'
            yield Problem(value, f'"{plain(function.name)}" {problem}')


def _messages(trace: Trace, node: nodes.FuncDef) -> Iterator[Problem]:
    for value in filter(None, returned_by(node)):
        if library_instance(trace.type_of(value), "BaseMessage"):
            problem = f'is declared to give a text, but "{code(value)}" is a message'
            message = f'"{plain(node.name)}" {problem}; its text is ".text"'
            yield Problem(value, message, is_warning=_is_read_as_a_message(trace, node))


def _is_read_as_a_message(trace: Trace, function: nodes.FuncDef) -> bool:
    home = trace.sources.home(function)
    for read in (*home.attributes_named("content"), *home.attributes_named("text")):
        assert isinstance(read, nodes.MemberExpr)
        sources = [read.expr, *(each.value for each in home.reaching(read.expr))]
        for source in sources:
            call = source.expr if isinstance(source, nodes.AwaitExpr) else source
            if getattr(getattr(call, "callee", None), "name", None) == function.name:
                return True
    return False

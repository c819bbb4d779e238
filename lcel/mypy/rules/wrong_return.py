"""A function that is declared to give a text returns a message.

Whoever trusts the annotation shows or stores all the message's fields. If a caller in the same
module reads it as a message, only the annotation is wrong, and this is a warning.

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
from mypy.types import CallableType

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.values import kind_of
from lcel.mypy.pipelines.functions import awaited
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import returned_by
from lcel.mypy.values.trace import Trace


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.FuncDef) or not isinstance(node.type, CallableType):
        return
    if kind_of(awaited(node.type.ret_type)) != "text":
        return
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

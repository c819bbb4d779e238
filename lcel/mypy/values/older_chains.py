"""The ready-made chains of LangChain 0. Their module makes its names only at run time."""

from collections.abc import Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Type

from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.algebra.shapes import ANY, Row
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.rows import as_type, plain_dict
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.makers import maker_of
from lcel.mypy.syntax.statements import is_an_invoke, method_name, receiver
from lcel.mypy.values.outputs import call_giving


class ChainKeys(NamedTuple):
    """What a chain `needs` of its input, and what it `adds` to that for its result."""

    needs: str
    adds: tuple[str, ...]


PACKAGES = ("langchain.", "langchain_classic.")
#: How the names of them all end. Each gives a dict.
ENDINGS = ("Chain", "QA", "AgentExecutor", "initialize_agent", "create_retrieval_chain")
KEYS = {
    "create_retrieval_chain": ChainKeys("input", ("context", "answer")),
    "RetrievalQA": ChainKeys("query", ("result", "source_documents")),
    "ConversationalRetrievalChain": ChainKeys(
        "question", ("answer", "chat_history", "generated_question", "source_documents")
    ),
}
#: With one of these, a chain has other keys.
RENAMING = ("input_key", "output_key", "memory")


def known_keys(checker: Checker, chain: Expression) -> ChainKeys | None:
    made = checker.resolve(chain)
    keys = KEYS.get(maker_of(checker.sources, made, PACKAGES))
    if keys is None or not isinstance(made, CallExpr):
        return None
    call = Call(made)
    return None if call.is_spread or any(map(call.argument, RENAMING)) else keys


def result(checker: Checker, expr: Expression) -> Type | None:
    if not is_an_invoke(expr):
        return None
    maker = maker_of(checker.sources, checker.resolve(receiver(expr)), PACKAGES)
    if not maker.endswith(ENDINGS):
        return None
    keys = known_keys(checker, receiver(expr))
    given = _given(checker, expr)
    if keys is None or given is None:
        return call_giving(checker, expr, plain_dict(checker))
    row = Row(dict.fromkeys([*given, *keys.adds], ANY))
    return call_giving(checker, expr, as_type(checker, row))


def missing_keys(checker: Checker, node: nodes.Node) -> Iterator[Problem]:
    if not is_an_invoke(node):
        return
    chain = receiver(node)
    keys = known_keys(checker, chain)
    given = _given(checker, node)
    if keys is None or given is None or keys.needs in given:
        return
    if not _has_its_own_retrieval(checker, chain):
        have = lacking(keys.needs, given)
        yield Problem(node, f'{label(chain)} needs key "{keys.needs}", but the call gives {have}')


def _has_its_own_retrieval(checker: Checker, chain: Expression) -> bool:
    """In place of a retriever, `create_retrieval_chain` takes a step that may read any key."""
    made = checker.resolve(chain)
    if not isinstance(made, CallExpr) or method_name(made):
        return False
    retriever = Call(made).argument("retriever", 0)
    return retriever is None or method_name(checker.resolve(retriever)) != "as_retriever"


def _given(checker: Checker, call: CallExpr) -> list[str] | None:
    """The keys of a call's input, if it spells out all of them."""
    argument = Call(call).argument("input", 0)
    given = literals.keyed(checker, argument) if argument else None
    return None if given is None or None in given else [*filter(None, given)]

"""A stray comma makes a prompt's text a tuple.

A template then shows the model the tuple's brackets and quotes, and most other things refuse it.

Bad:

    from langchain_core.prompts import PromptTemplate

    rules = (
        "Read the accounts. "
        "End with a table.",
    )
    prompt = PromptTemplate.from_template("{rules} {question}").partial(rules=rules)
    assert prompt.invoke({"question": "Is it sound?"}).to_string().startswith("Read")

Good:

    from langchain_core.prompts import PromptTemplate

    rules = (
        "Read the accounts. "
        "End with a table."
    )
    prompt = PromptTemplate.from_template("{rules} {question}").partial(rules=rules)
    assert prompt.invoke({"question": "Is it sound?"}).to_string().startswith("Read")
"""

from collections.abc import Iterator
from textwrap import shorten

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.names import GAP
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax import literals
from lcel.mypy.values.arguments import is_a_text_in_a_tuple
from lcel.mypy.values.signatures import is_librarys_call
from lcel.mypy.values.trace import Trace


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.CallExpr):
        return
    for argument in node.args:
        for value in (argument, *_inside(trace, argument)):
            if is_a_text_in_a_tuple(trace, value) and is_librarys_call(trace, node):
                written = trace.checker.resolve(value)
                problem = (
                    f'makes a tuple of "{_opening(trace, written)}", for "{code(node.callee)}"'
                )
                yield Problem(written, f"a stray comma {problem}", node)


def _opening(trace: Trace, written: Expression) -> str:
    (text,) = literals.items(trace.checker, written) or [written]
    words = literals.text_with_gaps(trace.checker, text).replace(GAP, "...")
    return shorten(words, 60, placeholder="...")


def _inside(trace: Trace, argument: Expression) -> Iterator[Expression]:
    """The values of a dict, and the texts in a list of `(role, text)` pairs."""
    yield from (literals.keyed(trace.checker, argument) or {}).values()
    for item in literals.items(trace.checker, argument) or ():
        if isinstance(item, nodes.TupleExpr):
            yield from item.items[1:]

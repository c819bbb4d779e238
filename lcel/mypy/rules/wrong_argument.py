"""A function is given a kind of value that it cannot take.

Either the function is LangChain's, or the value is. Only the kind counts, such as text, dict, list
or message, and never what a container holds or whether a value may be None. For a function of the
project's own it is a warning, unless the value then fails in its body.

Bad:

    from langchain_core.language_models import FakeListChatModel

    model = FakeListChatModel(responses=["Lima"])
    model.invoke({"question": "What is the capital of Peru?"})

Good:

    from langchain_core.language_models import FakeListChatModel

    model = FakeListChatModel(responses=["Lima"])
    model.invoke("What is the capital of Peru?")
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Problem
from lcel.mypy.values.arguments import argument_problems
from lcel.mypy.values.trace import Trace

RAISES = ("TypeError", "ValueError", "ValidationError")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if isinstance(node, nodes.CallExpr):
        yield from argument_problems(trace, node)

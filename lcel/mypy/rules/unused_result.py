"""A method's result is dropped, as if the call had changed its step.

`bind_tools`, `with_structured_output`, `partial` and their kin make a new step, and leave the old
one as it is. So does a request's `override`. A `Command` does nothing unless it is returned.

Bad:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("In {language}: {question}")
    prompt.partial(language="French")
    assert prompt.input_variables == ["question"]

Good:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("In {language}: {question}")
    prompt = prompt.partial(language="French")
    assert prompt.input_variables == ["question"]
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.control import class_names
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values.trace import Trace

MAKING_A_COPY = {"bind", "bind_tools", "override", "partial", "with_structured_output"}
MAKING_A_COPY |= {"with_config", "with_fallbacks", "with_retry"}
#: The classes with such methods. A middleware's request makes a copy in `override`.
UNCHANGING = ("Runnable", "ModelRequest", "ToolCallRequest")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.ExpressionStmt) or not isinstance(node.expr, nodes.CallExpr):
        return
    call = node.expr
    control = trace.sources.home(node).control
    if control.expected_errors(node) or _is_a_trial(control.tries_around(node)):
        return  # It is there to raise.
    if call_of(call, "Command"):
        yield Problem(call, "this Command does nothing; return it")
    elif method_name(call) in MAKING_A_COPY and _leaves_it_unchanged(trace, call):
        problem = f'leaves "{code(receiver(call))}" as it is, and its result is dropped'
        yield Problem(call, f'"{method_name(call)}" {problem}; assign it')


def _is_a_trial(tries: list[nodes.TryStmt]) -> bool:
    """A model that takes no tools raises this, and a program may call it only to find out."""
    caught = (class_names(each) for statement in tries for each in statement.types)
    return any("NotImplementedError" in names for names in caught)


def _leaves_it_unchanged(trace: Trace, call: nodes.CallExpr) -> bool:
    """The user's own method, as of a fake model, may well change its object."""
    if not isinstance(receiver(call), nodes.RefExpr):
        return False  # Nothing holds the step, so nobody can expect it to have changed.
    held = trace.type_of(receiver(call))
    return any(library_instance(held, each) for each in UNCHANGING) and trace.helper(call) is None

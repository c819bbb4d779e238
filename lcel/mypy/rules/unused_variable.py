"""A prompt is given a value that its template has no variable for, so the model never sees it.

It is an error if the prompt does name it in braces, but where they are only text: in a message
object, which is no template, or written twice. Otherwise it is a warning.

Bad:

    from langchain_core.messages import SystemMessage
    from langchain_core.prompts import ChatPromptTemplate

    prompt = ChatPromptTemplate([SystemMessage("Notes: {notes}"), ("human", "{question}")])
    assert "moon" in prompt.invoke({"notes": "The moon.", "question": "Why?"}).to_string()

Good:

    from langchain_core.prompts import ChatPromptTemplate

    prompt = ChatPromptTemplate([("system", "Notes: {notes}"), ("human", "{question}")])
    assert "moon" in prompt.invoke({"notes": "The moon.", "question": "Why?"}).to_string()
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines import templates
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.statements import receiver
from lcel.mypy.values.trace import Trace


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    checker = trace.checker
    if not isinstance(node, nodes.CallExpr):
        return
    prompt, given = templates.filled_by(checker, node)
    if prompt is None or prompt.variables.rest:
        return
    texts = [literals.text_with_gaps(checker, each) for each in (*prompt.texts, *prompt.fixed)]
    is_incomplete = any(each not in given for each in prompt.variables.fields)
    for key, value in given.items():
        if key is None or key in prompt.variables.fields:
            continue
        problem = f'"{code(receiver(node))}" has no variable "{key}", so that is dropped'
        if any(f"{{{key}}}" in text for text in texts):
            remedy = "a message object is no template, and doubled braces are text"
            yield Problem(value, f"{problem}: {remedy}", node)
        elif not is_incomplete:  # Or it is a slip, which another rule reports.
            yield Problem(value, problem, node, is_warning=True)

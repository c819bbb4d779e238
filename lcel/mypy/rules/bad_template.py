"""A prompt's template cannot be built.

It has a stray brace, nested braces, a variable such as `{user.name}`, or a role that LangChain does
not know. To keep a brace in the text, as in an example of JSON, write it twice.

Bad:

    from langchain_core.prompts import PromptTemplate

    PromptTemplate.from_template('Answer {question} as {"answer": {"text": "..."}}')

Good:

    from langchain_core.prompts import PromptTemplate

    PromptTemplate.from_template('Answer {question} as {{"answer": {{"text": "..."}}}}')
"""

from collections.abc import Iterator
from string import Formatter

from mypy import nodes

from lcel.mypy.algebra.names import GAP
from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines import templates
from lcel.mypy.syntax import literals
from lcel.mypy.values.trace import Trace

RAISES = ("ValueError",)
ROLES = ("system", "human", "user", "ai", "assistant", "placeholder")
DOUBLED = "for literal braces, write {{ and }}"


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    checker = trace.checker
    parts = templates.parts_of(checker, node)
    for text in parts.texts if parts else ():
        if fault := _fault(literals.text_with_gaps(checker, text)):
            yield Problem(templates.place_of(checker, text, node), f"the template {fault}")
    for role in parts.roles if parts else ():
        name = literals.text(checker, role)
        if name not in (*ROLES, "developer", "tool"):
            problem = f'"{name}" is no role; write one of {listing(ROLES)}'
            yield Problem(templates.place_of(checker, role, node), problem)


def _fault(template: str) -> str | None:
    try:
        fields = [(name, spec) for _, name, spec, _ in Formatter().parse(template)]
    except ValueError as error:
        # A part that is computed may hold the other brace.
        return None if GAP in template else f"cannot be read: {error}; {DOUBLED}"
    for name, spec in fields:
        if name is None or GAP in name:
            continue
        if spec and "{" in spec:
            return f"has braces inside braces; {DOUBLED}"
        if name.strip().startswith(('"', "'")) or not name:
            continue  # It makes a variable, which no call will give.
        if "." in name or "[" in name or name.isdigit():
            return f'has the variable "{name}", but a variable is a plain name'
    return None

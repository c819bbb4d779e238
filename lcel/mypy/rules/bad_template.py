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

from lcel.mypy.algebra.names import FORMATTING, GAP, RUNNING
from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines import templates
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.statements import is_f_string, method_name
from lcel.mypy.values.trace import Trace

RAISES = ("ValueError", "NameError")
ROLES = ("system", "human", "user", "ai", "assistant", "placeholder")
DOUBLED = "for literal braces, write {{ and }}"


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    checker = trace.checker
    parts = templates.parts_of(checker, node)
    if parts is None:
        return
    for text in parts.texts:
        template = literals.text_with_gaps(checker, text)
        if fault := _fault(template) or _json_in(template, trace.sources.home(node)):
            yield Problem(templates.place_of(checker, text, node), f"the template {fault}")
        for piece in literals.pieces(checker, text):
            if isinstance(piece, nodes.NameExpr) and trace.sources.is_undefined(piece):
                remedy = f"in an f-string, write a variable as {{{{{piece.name}}}}}"
                problem = f'Python has no value for "{piece.name}"; {remedy}'
                yield Problem(templates.place_of(checker, piece, node), problem)
    for role in parts.roles:
        name = literals.text(checker, role)
        if name not in (*ROLES, "developer", "tool"):
            problem = f'"{name}" is no role; write one of {listing(ROLES)}'
            yield Problem(templates.place_of(checker, role, node), problem)


def _json_in(template: str, home: Bindings) -> str | None:
    """A call that fills the template is blamed for the missing key, if one can be seen."""
    methods = {method_name(each) for each in home.calls if not is_f_string(each)}
    if methods & {*RUNNING, *FORMATTING}:
        return None
    for name in templates.variables(template):
        if name.strip().startswith('"'):
            return f"takes the JSON key {name.strip()} for a variable; {DOUBLED}"
    return None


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

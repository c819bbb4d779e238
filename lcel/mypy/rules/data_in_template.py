"""Data is put into a template's text, where its braces are taken for variables.

JSON and a parser's format instructions always have braces, so they are errors. So are a whole chat,
and the text of a prompt that is run on `{}`. A model's reply, a document or a key of the state may
have some on any day, so they are warnings. Make the data a variable of the template.

Bad:

    import json

    from langchain_core.prompts import PromptTemplate

    record = {"tree": "oak"}
    prompt = PromptTemplate.from_template(f"Given {json.dumps(record)}, answer {{question}}")
    prompt.invoke({"question": "Which tree?"})

Good:

    import json

    from langchain_core.prompts import PromptTemplate

    record = {"tree": "oak"}
    prompt = PromptTemplate.from_template("Given {record}, answer {question}")
    prompt.invoke({"record": json.dumps(record), "question": "Which tree?"})
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.algebra.names import RUNNING
from lcel.mypy.algebra.shapes import as_row
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines import templates
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.statements import method_name
from lcel.mypy.values.kinds import options
from lcel.mypy.values.trace import Trace

RAISES = ("KeyError", "ValueError")
PROBLEM = "becomes part of a template, where its braces are taken for variables"
GIVING_JSON = ("get_format_instructions", "model_dump_json", "model_json_schema", "schema_json")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    checker = trace.checker
    yield from _given_no_variables(trace, node)
    parts = templates.parts_of(checker, node)
    if parts is None:
        return
    for turn in parts.looped:
        message = f'"{code(turn)}" {PROBLEM}; give the chat to a MessagesPlaceholder'
        yield Problem(templates.place_of(checker, turn, node), message)
    for text in parts.texts:
        pieces = literals.pieces(checker, text)
        if len(pieces) == 1:
            continue  # A text that is all computed may well be a template, kept somewhere else.
        for data in pieces:
            if isinstance(data, str):
                continue
            has_braces = _has_braces(trace, data)
            if has_braces or trace.type_of(data):
                message = f'"{code(data)}" {PROBLEM}; make it a variable'
                where = templates.place_of(checker, data, node)
                yield Problem(where, message, is_warning=not has_braces)


def _given_no_variables(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    """With `invoke({})`, any brace in the text raises, so the text can only be meant as data."""
    if not isinstance(node, nodes.CallExpr) or method_name(node) not in RUNNING:
        return
    match node.args:
        case [nodes.DictExpr(items=[]), *_]:
            parts = templates.run_first(trace.checker, node)
        case _:
            return
    if parts is None:
        return
    for text in parts.texts:
        for data in literals.pieces(trace.checker, text):
            if not isinstance(data, str) and not _may_be_escaped(trace, data):
                message = f'"{code(data)}" {PROBLEM}; make it a variable'
                yield Problem(templates.place_of(trace.checker, data, node), message)


def _may_be_escaped(trace: Trace, data: nodes.Expression) -> bool:
    made = trace.checker.resolve(data)
    if not isinstance(made, nodes.CallExpr):
        return False
    return method_name(made) == "replace" or trace.helper(made) is not None


def _has_braces(trace: Trace, data: nodes.Expression) -> bool:
    made = trace.checker.resolve(data)
    if isinstance(made, nodes.CallExpr) and callee_name(made) == "json.dumps" and made.args:
        dumped = trace.evident(made.args[0])
        return dumped is None or _is_a_dict(trace, made.args[0])
    return method_name(made) in GIVING_JSON or _is_a_dict(trace, data)


def _is_a_dict(trace: Trace, data: nodes.Expression) -> bool:
    held = trace.evident(data)
    return held is not None and all(as_row(each) for each in options(held))

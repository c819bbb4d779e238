"""A node reads an attribute of a state that is a dict, or a key of one that is an object.

A node is given a dataclass or a pydantic model as an instance, and any other state as a dict. This
also covers a field that the class lacks.

Bad:

    from langgraph.graph import START, StateGraph
    from pydantic import BaseModel

    class State(BaseModel):
        text: str

    def shout(state):
        return {"text": state["text"].upper()}

    builder = StateGraph(State).add_node(shout).add_edge(START, "shout")
    builder.compile().invoke({"text": "hi"})

Good:

    from langgraph.graph import START, StateGraph
    from pydantic import BaseModel

    class State(BaseModel):
        text: str

    def shout(state):
        return {"text": state.text.upper()}

    builder = StateGraph(State).add_node(shout).add_edge(START, "shout")
    builder.compile().invoke({"text": "hi"})
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.records import Graph, Problem, Read, Schema
from lcel.mypy.pipelines.wording import code
from lcel.mypy.values.keys import declared_state
from lcel.mypy.values.trace import Trace

RAISES = ("TypeError", "AttributeError")


def check(graph: Graph) -> Iterator[Problem]:
    for step in graph.steps:
        for read in step.reads:
            if step.sees and not read.is_guarded and (problem := _problem(step.sees, read)):
                yield Problem(read.where, f"{step.label} {problem}", step.where)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    match node:
        case nodes.MemberExpr(expr=state, name=key) if key not in dir(dict):
            declared = declared_state(trace, state)
            if declared and key in declared.items:
                yield Problem(node, f'the state is a dict; write ["{key}"]')
        case nodes.IndexExpr(base=nodes.NameExpr() as name, index=nodes.StrExpr(value=key)):
            if _is_the_class_of_the_state(trace, name):
                yield Problem(node, f'"{code(name)}" is the class; write state["{key}"]')


def _is_the_class_of_the_state(trace: Trace, name: nodes.NameExpr) -> bool:
    """Python takes `State["key"]` for a generic type, and raises nothing."""
    if not isinstance(name.node, nodes.TypeInfo) or name.node.typeddict_type is None:
        return False
    home = trace.sources.home(name)
    return home.uses_a_library and not name.node.is_generic()


def _problem(sees: Schema, read: Read) -> str | None:
    key = read.key
    if read.how == "index" and not sees.is_indexed:
        return f'reads key "{key}", but a "{sees.name}" has attributes; write .{key}'
    if read.how != "attribute" or sees.attributes is None or key in sees.attributes:
        return None
    if "keys" in sees.attributes:
        return f'reads the attribute "{key}", but the state is a dict; write ["{key}"]'
    if key in dir(dict):
        return f'calls "{key}", but a "{sees.name}" is no dict'
    return f'reads the attribute "{key}", but the state has {lacking(key, sees.channels)}'

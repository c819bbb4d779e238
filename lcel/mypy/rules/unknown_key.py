"""Code reads a key that the state, or a result, does not have.

`state["key"]` then raises, and `state.get("key")` always gives its default. A node whose annotation
names a class is shown only that class's keys. What `invoke` gives has the keys of the output
schema. By default a chunk of `stream` is `{node: update}`, and not the state.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("write", lambda state: {"text": "A draft"})
    graph = builder.add_edge(START, "write").compile()
    for chunk in graph.stream({"text": ""}):
        print(chunk["text"])

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("write", lambda state: {"text": "A draft"})
    graph = builder.add_edge(START, "write").compile()
    for chunk in graph.stream({"text": ""}, stream_mode="values"):
        print(chunk["text"])
"""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import Node, StrExpr
from mypy.types import TypedDictType, get_proper_type

from lcel.mypy.algebra.phrases import is_a_near_miss, lacking, suggestion
from lcel.mypy.facts.records import Graph, Problem, Read, Schema, Step
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.pipelines.wording import code
from lcel.mypy.values.graphs import gives_updates, stream_of, streams_a_graph
from lcel.mypy.values.keys import absent_keys, declared_state
from lcel.mypy.values.trace import Trace
from lcel.mypy.values.type_tests import is_doubted

RAISES = ("KeyError",)


def check(graph: Graph) -> Iterator[Problem]:
    for step in graph.steps:
        sees = step.sees
        if sees is None or sees.is_open or not sees.is_indexed:
            continue
        for read in step.reads:
            if read.how == "attribute" or read.is_guarded or read.key in sees.channels:
                continue
            if not _is_for_another_edge(graph, step, read):
                yield _problem(graph, step, sees, read)


def check_code(trace: Trace, node: Node) -> Iterator[Problem]:
    yield from absent_keys(trace, node)
    yield from _undeclared_keys(trace, node)
    yield from _chat_in_an_update(trace, node)


def _undeclared_keys(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    """`state["key"]` in a function whose graph may be out of sight, held against its annotation."""
    if not isinstance(node, nodes.IndexExpr) or not isinstance(node.index, StrExpr):
        return
    declared = declared_state(trace, node.base)
    key = node.index.value
    if declared is None or key in declared.items:
        return
    home = trace.sources.home(node)
    if key in home.keys_tested or key in surroundings(home).keys_given:
        return  # The annotation may be all that is wrong.
    # Another module may add a key in place before it calls the function, so only a slip is sure.
    if is_a_near_miss(key, declared.items):
        yield Problem(node, f'the state has no key "{key}", but {lacking(key, declared.items)}')


def _chat_in_an_update(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    """Of a graph whose nodes are not all known, `"messages"` is taken for a key and no node."""
    match node:
        case nodes.IndexExpr(base=nodes.NameExpr() as chunk, index=StrExpr(value="messages")):
            pass
        case _:
            return
    home = trace.sources.home(node)
    around = home.control.parent(node)
    if isinstance(around, nodes.IndexExpr) and isinstance(around.index, StrExpr):
        return  # It is read as an update is, and not as a list.
    if isinstance(get_proper_type(trace.type_of(chunk)), TypedDictType):
        return  # All its nodes are known.
    stream = stream_of(trace.checker, chunk)
    if stream is None or not streams_a_graph(trace.checker, stream) or is_doubted(home, chunk):
        return
    if gives_updates(trace.checker, stream) and "messages" not in home.keys_tested:
        problem = 'is {node: update}, and has no key "messages"; pass stream_mode="values"'
        yield Problem(node, f'"{code(chunk)}" {problem}')


def _may_go_without(read: Read) -> bool:
    return read.how == "probe" or not read.is_sure


def _is_for_another_edge(graph: Graph, step: Step, read: Read) -> bool:
    """A router that serves several nodes is shown what each returns, when it is that one's turn."""
    routers = [each.step for each in graph.routers]
    if not _may_go_without(read) or all(each is not step for each in routers):
        return False
    sharing = (each for each in routers if any(other.where is read.where for other in each.reads))
    return any(each.sees and read.key in each.sees.channels for each in sharing)


def _problem(graph: Graph, step: Step, sees: Schema, read: Read) -> Problem:
    verb = "needs" if read.how == "index" else "looks for"
    is_hidden = step.picks_keys and read.key in graph.channels
    holder = f'its annotation "{sees.name}"' if is_hidden else "the state"
    have = lacking(read.key, sees.channels)
    message = f'{step.label} {verb} key "{read.key}", but {holder} gives {have}'
    is_for_another_caller = _may_go_without(read) and read.key in (step.given_by_hand or ())
    is_harmless = read.has_another or is_for_another_caller or _is_only_cautious(graph, read)
    return Problem(read.where, message, step.where, is_harmless)


def _is_only_cautious(graph: Graph, read: Read) -> bool:
    """`"key" in state`, of a key that nothing tries to write and that is like no declared one."""
    if not isinstance(read.where, nodes.ComparisonExpr) or read.key in graph.channels:
        return False
    updates = [way.update for node in graph.nodes for way in node.step.exits]
    updates += [run.given.update for run in graph.runs if run.given]
    is_written = any(read.key in each.writes for each in updates)
    return not is_written and not suggestion(read.key, graph.channels)

"""A chat's key has no reducer, so each write replaces the whole chat.

It is reported where the history is wanted: a `ToolNode` answers in it, or a node that reads it and
writes only new messages can run again, in a loop or on a saved thread. So is a reducer that stands
after `=`, where it is no annotation.

Bad:

    from typing import TypedDict

    from langchain_core.language_models import FakeListChatModel
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        messages: list

    model = FakeListChatModel(responses=["Hi"])

    def chat(state):
        return {"messages": [model.invoke(state["messages"])]}

    graph = StateGraph(State).add_node(chat).add_edge(START, "chat").compile(InMemorySaver())
    result = graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "1"}})
    assert len(result["messages"]) == 2

Good:

    from typing import Annotated, TypedDict

    from langchain_core.language_models import FakeListChatModel
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph, add_messages

    class State(TypedDict):
        messages: Annotated[list, add_messages]

    model = FakeListChatModel(responses=["Hi"])

    def chat(state):
        return {"messages": [model.invoke(state["messages"])]}

    graph = StateGraph(State).add_node(chat).add_edge(START, "chat").compile(InMemorySaver())
    result = graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "1"}})
    assert len(result["messages"]) == 2
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.flow import Flow, reached
from lcel.mypy.facts.records import A_TOOL, Graph, Node, Problem, Reducer
from lcel.mypy.pipelines.wording import code
from lcel.mypy.values.trace import Trace


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    for key, channel in graph.channels.items():
        if channel.reducer is not Reducer.NONE or channel.type.kind != "list":
            continue
        node = next((each for each in graph.nodes if _wipes(flow, each, key)), None)
        if node:
            problem = f'key "{key}" has no reducer, so "{node.name}" replaces the whole chat'
            message = f"{problem}; declare it as Annotated[list, add_messages]"
            yield Problem(channel.where or node.where, message, node.where)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    """`key = Annotated[...]`, in a state's class, declares no reducer."""
    if not isinstance(node, nodes.ClassDef) or not node.info.typeddict_type:
        return
    for field in [*node.defs.body, *node.removed_statements]:
        match field:
            case nodes.AssignmentStmt(
                rvalue=nodes.IndexExpr(base=nodes.NameExpr(name="Annotated"))
            ):
                key = code(field.lvalues[0])
                problem = f'after "=", this is no annotation, so key "{key}" has no reducer'
                yield Problem(field, f"{problem}; write {key}: Annotated[...]")


def _wipes(flow: Flow, node: Node, key: str) -> bool:
    writes = [way.update.writes[key] for way in node.step.exits if key in way.update.writes]
    if not writes:
        return False
    if node.step.label == A_TOOL:
        return key == "messages" and _is_in_a_loop(flow, node)
    are_new = all(each.is_spelt_out and each.value.item.kind == "message" for each in writes)
    if not are_new or not any(read.key == key for read in node.step.reads):
        return False
    is_saved = any(each.has_checkpointer for each in flow.graph.compilations)
    return is_saved or _is_in_a_loop(flow, node)


def _is_in_a_loop(flow: Flow, node: Node) -> bool:
    return node.name in reached(flow.perhaps[node.name], flow.perhaps.__getitem__)

"""A model is offered a tool that the `ToolNode` after it cannot run, or is offered none.

The model then gets an error in place of the tool's answer. It is not reported if the module
compares something with the tool's name, as it does to handle that call by itself. Nor does
a tool run if the node makes a new message of its reply's text.

Bad:

    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    class Scripted(FakeMessagesListChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    @tool
    def price(symbol: str) -> str:
        "Give a price."
        return "10"

    @tool
    def volume(symbol: str) -> str:
        "Give a volume."
        return "500"

    call = {"name": "volume", "args": {"symbol": "A"}, "id": "1"}
    model = Scripted(responses=[AIMessage("", tool_calls=[call])]).bind_tools([price, volume])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([price]))
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition)
    assert builder.compile().invoke({"messages": ["A?"]})["messages"][-1].text == "500"

Good:

    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    class Scripted(FakeMessagesListChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    @tool
    def price(symbol: str) -> str:
        "Give a price."
        return "10"

    @tool
    def volume(symbol: str) -> str:
        "Give a volume."
        return "500"

    call = {"name": "volume", "args": {"symbol": "A"}, "id": "1"}
    model = Scripted(responses=[AIMessage("", tool_calls=[call])]).bind_tools([price, volume])
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode([price, volume]))
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition)
    assert builder.compile().invoke({"messages": ["A?"]})["messages"][-1].text == "500"
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.flow import Flow, choices
from lcel.mypy.facts.records import A_TOOL, Graph, Problem, Step


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    for node in graph.nodes:
        if node.step.bare_model and _is_routed_to_tools(graph, flow, node.name):
            problem = "calls a model that has no tools, so the ToolNode after it never runs"
            message = f"{node.step.label} {problem}; call the result of bind_tools"
            yield Problem(node.step.bare_model, message, node.step.where)
        if not node.step.offers:
            continue
        if _is_routed_to_tools(graph, flow, node.name):
            yield from _dropped_calls(node.step)
        after = [each.step for name in flow.after(node.name) for each in flow.nodes.get(name, [])]
        runners = [each for each in after if each.tools is not None]
        # A step that cannot be seen may run tools, too.
        if not runners or any(each.effects is None and each.tools is None for each in after):
            continue
        known = {name for each in runners for name in each.tools or ()}
        for name, where in node.step.offers.items():
            # A module that compares something with the name handles that call by itself.
            if name not in known and name not in graph.keys_read:
                have = f"only {listing(sorted(known))}" if known else "none"
                problem = f'offers the tool "{name}", but the ToolNode after it has {have}'
                yield Problem(where, f"{node.step.label} {problem}", node.step.where)


def _dropped_calls(step: Step) -> Iterator[Problem]:
    match [way.update.writes.get("messages") for way in step.exits]:
        case [write] if write and write.is_only_text:
            problem = "keeps only the text of its model's reply, and drops the tool calls"
            yield Problem(write.where, f"{step.label} {problem}", step.where)


def _is_routed_to_tools(graph: Graph, flow: Flow, name: str) -> bool:
    """Whether a router after the node may choose a `ToolNode`, for which no code writes calls."""
    routers = (each for each in graph.routers if each.source.name == name)
    chosen = [flow.node(target.name or "") for each in routers for target in choices(each)]
    runs_tools = any(node and node.step.label == A_TOOL for node in chosen)
    return runs_tools and "tool_calls" not in graph.keys_given

from typing import TypedDict

from langchain_core.tools import BaseTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def tokens(graph, question):
    for chunk in graph.stream({"messages": [question]}, stream_mode="messages"):
        print(chunk.content)  # error: misused-value


def tokens_with_their_metadata(graph, question):
    for chunk, metadata in graph.stream({"messages": [question]}, stream_mode="messages"):
        print(chunk.content, metadata["langgraph_node"])


async def two_modes(graph: CompiledStateGraph, question):
    async for chunk in graph.astream({"messages": [question]}, stream_mode=["updates", "custom"]):
        print(chunk.get("model"))  # error: misused-value


async def two_modes_skipped(graph, question):
    async for chunk in graph.astream({"messages": [question]}, stream_mode=["updates", "custom"]):
        if not isinstance(chunk, dict):  # error: futile-test
            continue
        print(chunk)


async def two_modes_in_any_form(graph, question):
    async for item in graph.astream({"messages": [question]}, stream_mode=["updates", "custom"]):
        if isinstance(item, dict):
            print(item["data"])
        else:
            print(item[1])


async def from_a_server(client, thread):
    async for part in client.runs.stream(thread, "agent", stream_mode=["updates", "custom"]):
        print(part.event, part.data)


def updates_taken_for_states(graph: CompiledStateGraph, question):
    for event in graph.stream({"messages": [question]}):
        print(event["messages"][-1])  # error: unknown-key


def updates_taken_for_states_of_anything(graph, question):
    for event in graph.stream({"messages": [question]}, stream_mode="updates"):
        print(event["messages"][-1])  # error: unknown-key


def anything_may_stream_messages(executor, question):
    for event in executor.stream({"messages": [question]}):
        print(event["messages"][-1])


class State(TypedDict):
    question: str


def a_node_of_some_graph(state: State):
    print(state["questoin"])  # error: unknown-key
    print(state["added_by_a_caller"])
    print(State["question"])  # error: wrong-state-access


def with_plugins(plugins):
    builder = StateGraph(State)
    for plugin in plugins:
        builder.add_node(plugin.name, plugin.run)
    builder.add_node("summarise", print)
    builder.add_node("worker_1", print)
    builder.add_edge(START, "worker_1")
    builder.add_edge("worker_1", "worker_12")
    builder.add_edge("a_plugin", "sumarise")  # error: unknown-node
    return builder.compile()


async def any_step(step, tool: BaseTool):
    print(step.ainvoke("Hi").content)  # error: misused-value
    print((await step.ainvoke("Hi")).content)
    print(await tool.invoke("Hi"))  # error: misused-value
    print(await step.invoke("Hi"))
    for chunk in step.astream("Hi"):  # error: misused-value
        print(chunk)


def without_keys():
    builder = StateGraph(dict)
    builder.add_node("search", lambda state: {"found": state["question"]})
    builder.add_node("keep", lambda state: {**state, "kept": state["found"]})
    builder.add_node("answer", lambda state: {"answer": state["found"]})
    builder.add_node("cite", lambda state: {"cited": state["question"]})  # error: missing-key
    builder.add_edge(START, "search").add_edge("search", "keep")
    return builder.add_edge("keep", "answer").add_edge("answer", "cite").compile()


def without_a_chat(tools):
    builder = StateGraph(State)
    builder.add_node("tools", ToolNode(tools))  # error: unknown-key  # error: dropped-write
    builder.add_conditional_edges(START, tools_condition)  # error: unknown-key
    builder.add_conditional_edges("tools", lambda _: "on", {"on": print})  # error: unknown-node
    return builder.compile()


def compiled_in_two_ways(saver):
    builder = StateGraph(State).add_node("answer", print).add_edge(START, "answer")
    if saver:
        return builder.compile(checkpointer=InMemorySaver())
    return builder.compile()


def of_either_way(saver):
    graph = compiled_in_two_ways(saver)
    return graph.invoke({"question": "Why?"})["answer"]  # error: unknown-key

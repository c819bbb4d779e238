import asyncio
from typing import TypedDict

from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langgraph.graph import START, StateGraph
from langgraph.types import Command


class State(TypedDict):
    text: str


async def write(state):
    return {"text": "A draft"}


graph = StateGraph(State).add_node(write).add_edge(START, "write").compile()


async def in_threads(model: BaseChatModel, loop):
    await loop.run_in_executor(None, graph.invoke, {"text": ""})  # error: async-under-sync
    reply = await asyncio.to_thread(model.invoke, "Hi", stop=["."])
    print(reply.content)
    print(reply.strip())  # error: misused-value


async def by_their_names(get_llm, qa_chain, agent):
    await get_llm().invoke("Hi")  # error: misused-value
    await qa_chain.invoke("Hi")  # error: misused-value
    await agent.invoke("Hi")


@tool
async def fetch(url: str) -> str:
    """Fetch a page."""
    return url


def with_an_async_tool(model):
    create_agent(model, [fetch]).invoke({"messages": ["Hi"]})  # error: async-under-sync


async def with_tools_of_a_server(model):
    tools = await MultiServerMCPClient({}).get_tools()
    agent = create_agent(model, tools)
    agent.invoke({"messages": ["Hi"]})  # error: async-under-sync
    await agent.ainvoke({"messages": ["Hi"]})


def one_of_two(model, is_deep):
    if is_deep:
        agent = create_deep_agent(model)
    else:
        agent = create_agent(model)
    result = agent.invoke({"messages": ["Hi"]})
    print(result["files"])
    return result["messages"][-1]["content"]  # error: misused-value


async def not_awaited(model: BaseChatModel):
    return model.ainvoke("Hi")  # error: wrong-return


def handed_to_the_caller(model: BaseChatModel):
    return model.ainvoke("Hi")


def with_the_wrong_keywords():
    print(Command(update={}, goto="write", resume=None, graph=None))
    return ModelResponse(messages=[])  # error: wrong-argument

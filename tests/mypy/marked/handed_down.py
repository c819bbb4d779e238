"""What a step gets from its parent graph, its caller or the step before it."""

import asyncio
from dataclasses import dataclass
from typing import TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class Search(TypedDict):
    query: str
    found: str


class Ask(TypedDict):
    question: str
    found: str


def dig(state):
    return {"found": state["query"]}


search = StateGraph(Search).add_node(dig).add_edge(START, "dig").compile()
lacking = StateGraph(Ask).add_edge(START, "search")
lacking.add_node("search", search).compile()  # error: unwritten-key
StateGraph(Search).add_node("search", search).add_edge(START, "search").compile()
sending = StateGraph(Ask).add_node("sent", search)
sending.add_conditional_edges(START, lambda state: [Send("sent", {"query": "tides"})]).compile()


@dataclass
class Context:
    user: str


@tool
def who(runtime: ToolRuntime[Context]) -> str:
    """Say who is asking."""
    return runtime.context.user


@dynamic_prompt
def greeting(request):
    return f"Hello, {request.runtime.context.user}"


with_a_tool = create_agent("openai:gpt-5", [who], context_schema=Context)
with_a_tool.invoke({"messages": "Hi"}, context=Context("Ann"))
with_a_tool.invoke({"messages": "Hi"})  # error: wrong-context
with_a_prompt = create_agent("openai:gpt-5", middleware=[greeting], context_schema=Context)
with_a_prompt.invoke({"messages": "Hi"})  # error: wrong-context


def prepare(question) -> dict:
    return {"question": question}


def prepare_more(question):
    inputs = {"question": question}
    inputs["notes"] = "None yet"
    return inputs


prompt = ChatPromptTemplate.from_template("{question} {notes}")
RunnableLambda(prepare) | prompt  # error: missing-key
RunnableLambda(prepare_more) | prompt


async def answer(state, tone):
    return {"found": tone}


def shortcut(state):
    return "slow" if state["question"] else None


def route(state):
    target = shortcut(state)
    if target:
        return target
    return shortcut(state) or END


builder = StateGraph(Ask).add_conditional_edges(START, route)
builder.add_node("slow", lambda state: answer(state, "dry"))  # error: wrong-return
builder.add_node("done", lambda state: asyncio.run(search.ainvoke(state)))
builder.add_edge("slow", "done").compile()


def open_saver(address):
    from langgraph.checkpoint.postgres import PostgresSaver

    PostgresSaver.from_conn_string(address).setup()  # error: misused-value


class Tally(dict):
    topic: str
    counts: dict = {}


def count(state):
    return {"topic": state["counts"]["all"]}  # error: unwritten-key


StateGraph(Tally).add_node(count).add_edge(START, "count").compile().invoke(Tally(topic="tides"))


def cautious(state):
    print("vector" in state)  # warning: unknown-key
    print("querry" in state)  # error: unknown-key


nested = StateGraph(Search).add_node(cautious).add_node("inner", search)
saved = nested.add_edge(START, "cautious").add_edge("cautious", "inner").compile(InMemorySaver())


def edit(config):
    saved.update_state(config, {"found": ""}, as_node="dig")
    saved.update_state(config, {"found": ""}, as_node="digg")  # error: unknown-node

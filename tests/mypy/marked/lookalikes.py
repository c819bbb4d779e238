"""Correct code that looks like a mistake."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableParallel, RunnablePassthrough
from langchain_mcp_adapters.client import MultiServerMCPClient
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph, add_messages
from pydantic import BaseModel
from typing_extensions import TypeForm


class Service:
    async def invoke(self, question): ...

    async def astream(self, question, stream_mode): ...

    def bind_tools(self, tools): ...


async def with_a_service(llm, blockchain):
    await llm.invoke("Hi")
    await blockchain.get_state()
    async for chunk in await llm.astream("Hi", stream_mode="messages"):
        print(chunk["text"])
    return llm.bind_tools([]).invoke("Hi").strip()


class Chat(TypedDict):
    messages: Annotated[list, add_messages]


def either_kind(state: Chat):
    for message in state["messages"]:
        if not isinstance(message, dict):
            print(message.content)
            continue
        print(message["content"])


def numbered():
    builder = StateGraph(Chat)
    for number in range(2):
        builder.add_node(f"reviewer_{number}", either_kind)
    return builder.add_edge(START, "reviewer_0").add_edge("reviewer_0", "reviewer_1").compile()


def answer(model: BaseChatModel, is_raw=False):
    reply = model.invoke("Hi")
    if is_raw:
        return reply
    return reply.content


def repeated(model):
    return AIMessage(content=answer(model))


def with_a_toolkit(model, toolkit):
    print(MultiServerMCPClient({}))
    return create_agent(model, toolkit.get_tools()).invoke({"messages": ["Hi"]})


nested = RunnableParallel(input=RunnablePassthrough(), size=lambda given: len(given["input"]))
flat = nested | (lambda both: both["input"]["input"])


@dataclass
class Report:
    question: str
    draft: str = ""
    text: str = ""


def write(state: Report):
    return {"draft": state.draft + state.question}


def finish(state: Report):
    state.draft = state.draft + " Sources."  # warning: lost-assignment
    return {"text": state.draft}


reporter = StateGraph(Report).add_sequence([write, finish]).add_edge(START, "write").compile()
reporter.invoke({"question": "Why?"})


class OnlyAsync(BaseCheckpointSaver):
    def put(self, config, checkpoint, metadata, new_versions):
        raise NotImplementedError


def on_llm_end(response: LLMResult):
    return response.generations[0][0].message


async def relay(events: AsyncGenerator):
    async for event in events:
        yield event


def relayed(model: BaseChatModel):
    return relay(model.astream_events("Hi"))


class Intent(str, Enum):
    SEARCH = "search"


class Routed(BaseModel):
    intent: Intent = Intent.SEARCH


routed = StateGraph(Routed)
routed.add_node("classify", lambda state: {"intent": "search"})
routed.add_node("show", lambda state: print(state.intent.value))
routed.add_edge(START, "classify").add_edge("classify", "show").compile()


class Loud(Runnable[str, str]):
    def invoke(self, input, config=None, **kwargs):
        return input.upper()

    def __call__(self, text):
        return self.invoke(text)


def loud() -> Runnable[str, str]:
    return Loud()


loud()("Hi")


class Drawing(TypedDict):
    draws: bool | None


def with_a_fallback(state: Drawing):
    draws = state.get("draws")
    if draws is None:
        state["draws"] = False
    return "plan" if draws else END


drawing = StateGraph(Drawing).add_node("plan", lambda state: {"draws": state.get("draws")})
drawing.add_edge(START, "plan").add_conditional_edges("plan", with_a_fallback).compile()


def parse(kind: TypeForm[object]) -> None: ...


parse(str)


class Pairs(TypedDict):
    pairs: list[tuple[str, int]]


class Total(Runnable):
    def invoke(self, input, config=None, **kwargs):
        return sum(pair[1] for pair in input["pairs"])


def total() -> Runnable[Pairs, int]:
    return Total()


total().invoke({"pairs": [("a", 1, None)]})
total().invoke({"pears": []})  # error: missing-key

"""Values that a graph, a store or a companion package gives, with no annotation in sight."""

import json
import operator
from collections import Counter
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_model
from langchain_chroma import Chroma
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import Runnable
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_text_splitters import RecursiveCharacterTextSplitter
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

model = FakeListChatModel(responses=["Hi"])
thread = {"configurable": {"thread_id": "1"}}
notes = Chroma()


class State(TypedDict):
    scores: Annotated[dict, operator.add]
    counts: Annotated[Counter, operator.add]


def recall(state, store, runtime):
    print(store.get(("users",), "ann").value["name"], runtime.context.user)
    print(store.get(("users",), "ann")["name"])  # error: misused-value
    print(runtime.config)  # error: misused-value
    runtime.store.put("users", "ann", {})  # error: wrong-argument
    return {"counts": Counter("tides")}


def search(state, store=notes):
    print(store.similarity_search("tides"))
    return {"scores": {"tides": 1}}  # error: wrong-type-written


StateGraph(State).add_sequence([recall, search]).add_edge(START, "recall").compile()


@before_model
def log(state, runtime):
    print(runtime.thread_id)  # error: misused-value


approval = HumanInTheLoopMiddleware({"pay": True})
agent = create_agent(model, middleware=[approval], checkpointer=InMemorySaver())


def approve():
    paused = agent.invoke({"messages": "Pay Bo"}, thread)
    print(paused["__interrupt__"][0].value["action_requests"])
    print(paused["__interrupt__"][0]["value"])  # error: misused-value
    print(paused["__interrupt__"].value)  # error: misused-value
    print("tools" in agent.get_state(thread).next)
    print(agent.get_state(thread).next == "tools")  # error: futile-test
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread)
    agent.invoke(Command(resume=[{"type": "accept"}]), thread)  # error: wrong-answer


async def relay():
    async for event in agent.astream_events({"messages": "Hi"}, thread):
        if event["event"] == "on_chat_model_stream":
            json.dumps(event["data"]["chunk"].content)
            json.dumps(event["data"]["chunk"])  # error: wrong-argument
        else:
            json.dumps(event["data"]["chunk"])


def index(splitter: RecursiveCharacterTextSplitter):
    documents = [Document("Tides")]
    splitter.split_documents(documents)
    splitter.split_text(documents)  # error: wrong-argument
    splitter.split_documents(splitter.split_text("Tides"))  # error: wrong-argument
    print(notes.similarity_search("tides")[0].page_content)
    print("\n".join(notes.similarity_search("tides")))  # error: wrong-argument
    for found in notes.similarity_search_with_score("tides"):
        print(found.page_content)  # error: misused-value


async def connect():
    client = MultiServerMCPClient({})
    create_agent(model, await client.get_tools())
    create_agent(model, client.get_tools())  # error: wrong-argument


class Verdict(BaseModel):
    score: int


class Upper(Runnable):
    def invoke(self, input):
        return input


Upper().invoke("a")
model | Upper()  # error: not-a-step
PromptTemplate("{topic}")  # error: wrong-argument
create_agent(model.with_structured_output(Verdict))  # error: wrong-argument
create_agent(model.with_retry(), [index])  # error: wrong-argument
create_agent(model.with_retry())


def extract(schema: type[BaseModel]):
    return model.with_structured_output(schema).invoke("Good?").score

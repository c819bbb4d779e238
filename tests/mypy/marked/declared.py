import operator
from enum import Enum
from typing import Annotated, TypedDict

import pydantic.v1
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import InjectedState
from langgraph.store.postgres import PostgresStore


class Intent(str, Enum):
    ASK = "ask"
    TELL = "tell"


class State(TypedDict):
    intent: Intent
    count: int
    log: list = Annotated[list, operator.add]  # error: missing-reducer
    notes = Annotated[list, operator.add]  # error: missing-reducer


def classify(state: State):
    return {"intent": Intent.ASK}


def ask(state: State):
    state["count"] = state["count"] + 1  # error: unwritten-key
    return state


def choose(state: State):
    route = ""
    if state["intent"].value == "ask":
        route = Intent.ASK
    return route


builder = StateGraph(State).add_node(classify).add_node(Intent.ASK, ask)
builder.add_edge(START, "classify").add_conditional_edges("classify", choose, {"ask": "ask"})
builder.add_edge(Intent.ASK, Intent.TELL)  # error: unknown-node
builder.compile().invoke({"log": []})

store = PostgresStore.from_conn_string("postgresql://")
store.setup()  # error: misused-value


def signed(model: BaseChatModel):
    print(SystemMessage("Be brief.") + "{question}")
    return model.invoke("Hi") + " Bye."  # error: misused-value


class Grade(pydantic.v1.BaseModel):
    score: str


def graded(model: BaseChatModel, history):
    model.invoke([[SystemMessage("Grade it.")] + history])  # error: not-a-message
    return model.with_structured_output(Grade).invoke("Hi").lower()  # error: misused-value


@tool
def count(state: Annotated[dict, InjectedState], chat: Annotated[list, InjectedState("messages")]):
    """Count the messages."""
    return len(state["messages"]), state["total"], chat[0]  # error: unknown-key


count.tenant = "acme"  # error: wrong-subclass
count.description = "Count them."


def by_attribute(model):
    result = create_agent(model, [count]).invoke({"messages": ["Hi"]})
    return getattr(result, "messages", [])  # error: futile-test


def by_either(model):
    result = create_agent(model).invoke({"messages": ["Hi"]})
    return getattr(result, "messages", None) or result.get("messages")

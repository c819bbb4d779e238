"""A plain string is the prompt; doubled braces, an attribute field and ** all fit."""

from dataclasses import dataclass

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph

BRIEF = "You plan trips to {city}. Use these tools: {tools}."
SHAPE = 'Answer as {{"stops": [...]}} for {trip.days} days.'


@dataclass
class Trip:
    days: int


def plan(state: MessagesState):
    extras = {"tools": "map, ferry times"}
    system = BRIEF.format(city="Oslo", **extras) + SHAPE.format(trip=Trip(2))
    model = FakeListChatModel(responses=["Start at the fjord."])
    return {"messages": [model.invoke([SystemMessage(system), *state["messages"]])]}


app = StateGraph(MessagesState).add_node(plan).add_edge(START, "plan").compile()
print(app.invoke({"messages": [HumanMessage("Two days")]}))

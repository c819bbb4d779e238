"""A plain string is the prompt, and str.format is not given one of its fields."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph

BRIEF = "You plan trips to {city}. Use these tools: {tools}."


def plan(state: MessagesState):
    system = BRIEF.format(city="Oslo")  # E
    model = FakeListChatModel(responses=["Start at the fjord."])
    return {"messages": [model.invoke([SystemMessage(system), *state["messages"]])]}


app = StateGraph(MessagesState).add_node(plan).add_edge(START, "plan").compile()
print(app.invoke({"messages": [HumanMessage("Two days")]}))

"""The model is offered a schema that no ToolNode has, since the router handles it."""

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


@tool
def quote(symbol: str) -> str:
    """Give a price."""
    return "10"


@tool
def volume(symbol: str) -> str:
    """Give a volume."""
    return "500"


class Done(BaseModel):
    """Finish."""


call = AIMessage("", tool_calls=[{"name": "volume", "args": {"symbol": "A"}, "id": "1"}])
stop = AIMessage("", tool_calls=[{"name": "Done", "args": {}, "id": "2"}])
model = Scripted(responses=[call, stop]).bind_tools([quote, volume, Done])


def route(state):
    return END if state["messages"][-1].tool_calls[0]["name"] == "Done" else "tools"


builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([quote, volume]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", route)
builder.add_edge("tools", "agent")
assert builder.compile().invoke({"messages": [HumanMessage("A?")]})["messages"][2].text == "500"

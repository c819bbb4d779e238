"""The model is offered a tool that the ToolNode does not have."""

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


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


call = AIMessage("", tool_calls=[{"name": "volume", "args": {"symbol": "A"}, "id": "1"}])
model = Scripted(responses=[call, AIMessage("Busy")]).bind_tools([quote, volume])  # E
builder = StateGraph(MessagesState)
builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
builder.add_node("tools", ToolNode([quote]))  # E
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
assert builder.compile().invoke({"messages": [HumanMessage("A?")]})["messages"][2].text == "500"

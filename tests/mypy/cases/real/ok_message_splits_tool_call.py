"""before_model adds the human message, after the tool's result."""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


@tool
def ping() -> str:
    """Ping."""
    return "pong"


class Warn(AgentMiddleware):
    def before_model(self, state, runtime):
        if state["messages"][-1].type == "tool":
            return {"messages": [HumanMessage("Do not repeat yourself.")]}
        return None


call = AIMessage("", tool_calls=[{"name": "ping", "args": {}, "id": "1"}])
agent = create_agent(Scripted(responses=[call, AIMessage("Up")]), [ping], middleware=[Warn()])
history = agent.invoke({"messages": [HumanMessage("Up?")]})["messages"]
assert history[2].type == "tool"

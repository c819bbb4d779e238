"""Tools that cannot do their work, and chats that are not changed as was meant."""

from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AIMessage, ToolCall, ToolMessage, trim_messages
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, Tool, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime
from langgraph.types import Command


@tool
def user(config: RunnableConfig, runtime: ToolRuntime):
    """Name the user."""
    print(runtime.state["user"], config["configurable"])
    return runtime.state["name"]  # error: unknown-key


@tool
def deploy(config: dict, runtime: str):
    """Deploy with these settings."""
    return config["region"] + runtime.lower()


@tool
def thread(config: dict):  # error: broken-tool
    """Name the thread."""
    return config.get("configurable")


@tool
def role(runtime: Runtime):  # error: broken-tool
    """Name the role."""
    return runtime.context


@tool
def bare(runtime):
    """Name the role."""
    return runtime.context


async def fetch(url):
    return url


def add(first, second):
    return first + second


Tool(name="fetch", description="Fetch.", func=None, coroutine=fetch)
Tool(name="fetch", description="Fetch.", func=fetch)  # error: broken-tool
StructuredTool.from_function(fetch, description="Fetch.")  # error: broken-tool
StructuredTool.from_function(add, description="Add.")
Tool("add", add, "Add.")  # error: broken-tool


class Known(AgentState):
    user: str


model: BaseChatModel = FakeListChatModel(responses=["Hi"])
create_agent(model, [user], state_schema=Known)
with_tools = model.bind_tools([deploy])


def retell(state):
    reply = with_tools.invoke(state["messages"])
    return {"messages": [AIMessage(reply.content)]}  # error: missing-tool


def keep_the_end(state):
    return {"messages": state["messages"][-4:]}  # error: repeated-write


def trim(state):
    kept = trim_messages(state["messages"], max_tokens=4, token_counter=len)
    return {"messages": kept}  # error: repeated-write


def idle(state):
    return {"messages": state["messages"][-1:]}


builder = StateGraph(MessagesState).add_sequence([keep_the_end, trim, idle, retell])
builder.add_edge(START, "keep_the_end").add_node("tools", ToolNode([deploy]))
graph = builder.add_conditional_edges("retell", tools_condition).compile()
graph.stream({"messages": "Hi"})  # error: misused-value


@tool
def team(config: RunnableConfig | None = None):  # error: broken-tool
    """Name the team."""
    return str(config)


def shown(call: ToolCall):
    return call["name"], call.get("function")  # error: unknown-key


class Research(MessagesState):
    results: list[str]


@tool
def find(runtime: ToolRuntime):
    """Find the latest results."""
    answer = ToolMessage("Done", tool_call_id=runtime.tool_call_id)
    return Command(update={"results": ["High at noon"], "messages": [answer]})


research = StateGraph(Research).add_node(idle).add_node("tools", ToolNode([find]))
research.add_edge(START, "idle").add_conditional_edges("idle", tools_condition)
research.add_edge("tools", "idle").compile()


def remember(config: RunnableConfig, seen):
    seen[str(config)] = True
    return config.get("user")  # error: misplaced-setting

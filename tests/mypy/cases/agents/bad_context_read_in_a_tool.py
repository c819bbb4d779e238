"""A tool reads what the context lacks."""
from dataclasses import dataclass
from lcel.graph import START, MessagesState, StateGraph, ToolNode, get_runtime
from lcel.llm import AIMessage, tool


@dataclass
class Deps:
    user: str


@tool
def whoami() -> str:
    """Name the user."""
    deps = get_runtime().context
    return str(deps.user_name)  # E


tools = [whoami]
app = StateGraph(MessagesState, context_schema=Deps).add_node(ToolNode(tools)).add_edge(START, "tools").compile()  # E
call = AIMessage("", tool_calls=[{"name": "whoami", "args": {}, "id": "1"}])
app.invoke({"messages": [call]}, context=Deps("a"))

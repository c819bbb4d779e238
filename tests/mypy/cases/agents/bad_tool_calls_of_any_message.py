"""The last message need not be the model's."""
from lcel.graph import MessagesState
from lcel.llm import HumanMessage


def route(state: MessagesState) -> bool:
    last = state["messages"][-1]
    return last.type != "tool" and bool(last.tool_calls)  # E


route({"messages": [HumanMessage("a")]})

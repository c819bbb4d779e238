"""A chat is shown with match, and handed to a helper."""
from collections.abc import Sequence
from lcel.graph import MessagesState, add_messages
from lcel.llm import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages


def show(message: AnyMessage) -> str:
    match message.type:
        case "ai":
            return ",".join(call["name"] for call in message.tool_calls)
        case "tool":
            return message.tool_call_id
        case _:
            return message.text


def size(chat: Sequence[BaseMessage]) -> int:
    return sum(len(each.text) for each in chat)


state: MessagesState = {"messages": [HumanMessage("a"), AIMessage("b"), ToolMessage("c", tool_call_id="1")]}
state["messages"] = add_messages(state["messages"], [("user", "d")])
loaded: MessagesState = {"messages": convert_to_messages([{"role": "user", "content": "e"}])}
print([show(each) for each in state["messages"] + loaded["messages"]], size(state["messages"]))

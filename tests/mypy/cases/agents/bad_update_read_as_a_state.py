"""The default mode gives updates by node, and not the state."""
from lcel.graph import START, MessagesState, StateGraph
from lcel.llm import AIMessage


def reply(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage("hi")]}


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for chunk in app.stream({"messages": []}):  # E
    print(chunk["messages"])  # E

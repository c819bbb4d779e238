"""Under "messages" a chunk is a pair, and is used as an update."""
from lcel.graph import START, MessagesState, StateGraph
from lcel.llm import AIMessage


def reply(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage("hi")]}


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for mode, chunk in app.stream({"messages": []}, stream_mode=["messages", "updates"]):  # E
    if mode == "messages":
        print(chunk.content)  # E

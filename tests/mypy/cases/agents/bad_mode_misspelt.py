"""No such mode."""
from lcel.graph import START, MessagesState, StateGraph


def reply(state: MessagesState) -> None:
    pass


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
list(app.stream({"messages": []}, stream_mode=["updates", "message"]))  # E

"""With subgraphs and several modes, a chunk has three parts."""
from lcel.graph import START, MessagesState, StateGraph


def reply(state: MessagesState) -> None:
    pass


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for mode, chunk in app.stream({"messages": []}, stream_mode=["updates", "values"], subgraphs=True):  # E
    print("chunk")

"""With subgraphs=True a chunk is a pair."""
from lcel.graph import START, MessagesState, StateGraph

app = StateGraph(MessagesState).add_node("a", lambda state: None).add_edge(START, "a").compile()
for update in app.stream({"messages": []}, subgraphs=True):  # E
    for node, written in update.items():  # E
        print("node")

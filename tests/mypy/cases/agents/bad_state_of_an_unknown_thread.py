"""A thread that may not exist is read as a full state."""
from lcel.graph import START, InMemorySaver, MessagesState, StateGraph

app = StateGraph(MessagesState).add_node("a", lambda state: None).add_edge(START, "a").compile(InMemorySaver())


def history(thread: str) -> int:
    return len(app.get_state({"configurable": {"thread_id": thread}}).values["messages"])  # E


history("new")

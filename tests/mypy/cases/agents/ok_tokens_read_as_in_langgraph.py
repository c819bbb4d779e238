"""Tokens are told from whole messages by their type, and added up."""
from lcel.graph import START, MessagesState, StateGraph
from lcel.llm import AIMessageChunk, ScriptedChatModel

model = ScriptedChatModel(["a b", "c d"])


def reply(state: MessagesState) -> MessagesState:
    whole: AIMessageChunk | None = None
    for piece in model.with_timeout(3).stream(state["messages"]):
        whole = piece if whole is None else whole + piece
    assert whole is not None
    return {"messages": [whole]}


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for token, metadata in app.stream({"messages": ["x"]}, stream_mode="messages"):
    if token.type == "AIMessageChunk":
        print(token.tool_call_chunks, token.content, metadata.get("langgraph_node"))
    elif token.type == "tool":
        print(token.tool_call_id)
for update in app.stream({"messages": ["x"]}):
    for node, written in update.items():
        print(node.upper(), written["messages"][-1].content)

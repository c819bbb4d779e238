"""Chunks are matched by their mode."""
from lcel.graph import START, MessagesState, StateGraph, StreamWriter
from lcel.llm import AIMessageChunk, ScriptedChatModel

model = ScriptedChatModel(["a b"])


def reply(state: MessagesState, writer: StreamWriter) -> MessagesState:
    writer({"progress": 1})
    return {"messages": [model.invoke(state["messages"])]}


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for chunk in app.stream({"messages": [("user", "x")]}, stream_mode=["messages", "values", "custom"]):
    match chunk:
        case ("messages", (AIMessageChunk() as token, about)):
            print(token.text, token.usage_metadata, about["langgraph_node"])
        case ("values", state):
            print(state["messages"][-1].text)
        case ("custom", note):
            print(note["progress"])
        case _:
            pass

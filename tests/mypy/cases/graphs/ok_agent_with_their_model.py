from langchain_core.language_models import FakeListChatModel

from lcel.graph import START, MemorySaver, MessagesState, StateGraph, interrupt
from lcel.llm import BaseMessage

model = FakeListChatModel(responses=["yes"])


def answer(state: MessagesState) -> MessagesState:
    reply = model.invoke(state["messages"])
    interrupt(reply.text)
    return {"messages": [reply]}


app = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(MemorySaver())
thread = {"configurable": {"thread_id": "1"}}
app.invoke({"messages": ["Well?"]}, thread)
print(app.get_state(thread).next, app.batch([{"messages": ["So?"]}], thread)[0]["__interrupt__"])

history: list[BaseMessage] = []
history.append(model.invoke("Well?"))

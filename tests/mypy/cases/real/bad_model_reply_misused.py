"""The plain model is called where the structured one was meant, and a field is read from its message."""

from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel


class Scripted(FakeMessagesListChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


class Triage(BaseModel):
    urgency: str


call = {"name": "Triage", "args": {"urgency": "high"}, "id": "1"}
model = Scripted(responses=[AIMessage("", tool_calls=[call])])
sorter = model.with_structured_output(Triage)


def triage(state: MessagesState):
    verdict = model.invoke(state["messages"])  # E
    return {"messages": [AIMessage(verdict.urgency)]}  # E


app = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage").compile()
print(app.invoke({"messages": [HumanMessage("The roof leaks")]}))

"""The name of the model is bound again to its structured form before the call."""

from typing import Any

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


def triage(state: MessagesState):
    llm: Any = model
    llm = llm.with_structured_output(Triage)
    verdict = llm.invoke(state["messages"])
    return {"messages": [AIMessage(verdict.urgency)]}


app = StateGraph(MessagesState).add_node(triage).add_edge(START, "triage").compile()
print(app.invoke({"messages": [HumanMessage("The roof leaks")]}))

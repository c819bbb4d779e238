"""A chat model is given a dict of variables, as if it were a chain."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def rewrite(state: MessagesState):
    request = HumanMessage(f"Improve: {state['messages'][0].text}")
    model = FakeListChatModel(responses=["Why do tides turn?"])
    return {"messages": [model.invoke({"question": request})]}  # E


app = StateGraph(MessagesState).add_node(rewrite).add_edge(START, "rewrite").compile()
print(app.invoke({"messages": [HumanMessage("tides?")]}))

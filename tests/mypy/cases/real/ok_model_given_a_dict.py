"""A chat model is given a tuple that holds a dict with a role."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def rewrite(state: MessagesState):
    request = HumanMessage(f"Improve: {state['messages'][0].text}")
    model = FakeListChatModel(responses=["Why do tides turn?"])
    return {"messages": model.invoke(({"role": "system", "content": "Edit."}, request))}


app = StateGraph(MessagesState).add_node(rewrite).add_edge(START, "rewrite").compile()
print(app.invoke({"messages": [HumanMessage("tides?")]}))

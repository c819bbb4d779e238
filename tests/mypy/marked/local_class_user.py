from langchain_core.language_models import BaseChatModel
from langgraph.graph import START, MessagesState, StateGraph
from local_class import make_node, make_router


def route(model: BaseChatModel):
    make_router(model).invoke("Who is next?")
    model.invoke("Hi").strip()  # error: misused-value


graph = StateGraph(MessagesState).add_node("tidy", make_node()).add_edge(START, "tidy").compile()

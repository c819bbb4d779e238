"""The items of a list that one of the libraries is given."""

from collections.abc import Sequence

from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.prebuilt import ToolNode


@tool
def price(symbol: str) -> str:
    """Give a price."""
    return symbol


def volume(symbol):
    """Give a volume."""
    return symbol


tools = [price, volume]
ToolNode(tools)
ToolNode([{"name": "price", "func": volume}])  # error: wrong-argument
create_agent("openai:gpt-5", [*tools, {"type": "web_search"}], middleware=[TodoListMiddleware()])
create_agent("openai:gpt-5", [tools])  # error: wrong-argument
create_agent("openai:gpt-5", ["price"])  # error: wrong-argument
create_agent("openai:gpt-5", middleware=[TodoListMiddleware])  # error: wrong-argument
RunnableLambda(len).with_types(input_type=Sequence[Document], output_type=int | None)


def fill(store: InMemoryVectorStore):
    store.add_documents([Document("Tides")])
    store.add_documents(["Tides"])  # error: wrong-argument

"""Lets LangChain's messages and documents be stored with a graph's state."""

from langchain_core import messages
from langchain_core.documents import Document

from lcel.graph.storage.encoding import register_type

for kind in (
    *(messages.SystemMessage, messages.HumanMessage, messages.AIMessage, messages.ToolMessage),
    *(messages.ChatMessage, messages.RemoveMessage, messages.AIMessageChunk, Document),
):
    register_type(kind, f"langchain.{kind.__name__}")

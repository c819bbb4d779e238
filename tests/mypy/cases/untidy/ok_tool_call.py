"""A tool takes a string, defaults and a call."""
from lcel.llm import tool

@tool
def search(query: str, k: int = 3) -> list[str]:
    """Search."""
    return [query] * k
search.invoke("a")[0].upper()
search.invoke({"query": "a", "k": "2"})
search.invoke({"name": "search", "args": {"query": "a"}, "id": "1", "type": "tool_call"}).content

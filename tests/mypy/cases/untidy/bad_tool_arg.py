"""A tool's argument is misspelt."""
from lcel.llm import tool

@tool
def count(text: str, sep: str) -> int:
    """Count."""
    return len(text)
count.invoke({"txt": "a", "sep": ","})  # E

"""A tool's result is misused."""
from lcel.llm import tool

@tool
def count(text: str) -> int:
    """Count."""
    return len(text)
count.invoke({"text": "a"}).upper()  # E

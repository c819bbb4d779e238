"""A chunk in the middle has no usage."""
from lcel.llm import ScriptedChatModel

for chunk in ScriptedChatModel(["a b"]).with_retry().bind_tools([]).stream("x"):
    print(chunk.usage_metadata["total_tokens"])  # E

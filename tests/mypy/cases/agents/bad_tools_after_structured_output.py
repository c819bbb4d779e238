"""What gives a record is no model any more."""
from typing import TypedDict
from lcel.llm import ScriptedChatModel


class Ticket(TypedDict):
    topic: str


ScriptedChatModel([]).with_retry().with_structured_output(Ticket).bind_tools([])  # E

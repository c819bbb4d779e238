"""The reply has no such field."""
from typing import TypedDict
from lcel.llm import ScriptedChatModel


class Ticket(TypedDict):
    topic: str


model = ScriptedChatModel(['{"topic": "a"}']).with_retry().with_timeout(5)
triage = model.with_fallbacks([ScriptedChatModel([])]).with_structured_output(Ticket)
print(triage.invoke("help")["priority"])  # E

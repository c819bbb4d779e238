"""A factory gives a wrapped model, and a handler adds up its usage."""
from typing import Any
from uuid import UUID
from lcel import BaseCallbackHandler
from lcel.llm import ChatModel, ChatOpenAI, LLMResult, ScriptedChatModel, UsageMetadata, tool


@tool
def lookup(order: int) -> str:
    """Find an order."""
    return str(order)


class Meter(BaseCallbackHandler):
    def __init__(self) -> None:
        self.seen: list[UsageMetadata] = []

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if usage := response.generations[0][0].message.usage_metadata:
            self.seen.append(usage)


def make(offline: bool) -> ChatModel:
    base = ScriptedChatModel(["a"]) if offline else ChatOpenAI(model="m")
    spare = ScriptedChatModel(["b"]).with_retry()
    return base.with_rate_limit(50).with_fallbacks([spare]).bind(temperature=0).with_config(tags=["x"])


meter = Meter()
reply = make(True).bind_tools([lookup]).invoke("hi", {"callbacks": [meter]})
print(reply.tool_calls, meter.seen[0]["total_tokens"] + 1)

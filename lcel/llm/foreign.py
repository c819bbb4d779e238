"""Where another library's tools, stores and handlers need more than lcel's own do."""

from __future__ import annotations

from typing import Literal

from lcel.base.callbacks import Handler
from lcel.llm.messages import BaseMessage


class Foreign:
    """These are the answers for lcel alone. `lcel.langchain` puts its own in their place."""

    def for_store(self, store: object, messages: list[BaseMessage]) -> list[BaseMessage]:
        """`messages`, as the history `store` wants them."""
        return messages

    def for_model_run(self, handler: Handler) -> Handler:
        """What to tell of a model's run, so that `handler` understands it."""
        return handler

    def injection(self, annotation: object) -> Literal["by the caller", "call id"] | None:
        """Who supplies a tool's parameter, if its `annotation` says that the model does not."""
        return None

    def tool_class(self) -> type | None:
        """The class that a tool must pass for, if a library will take no other."""
        return None


library = Foreign()

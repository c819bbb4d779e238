"""`configurable_fields` names a field of the step's class."""

from typing import Any

from lcel import ConfigurableField, RunnableConfig, RunnableSerializable


class Words(RunnableSerializable[str, list[str]]):
    limit: int = 2

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> list[str]:
        return input.split()[: self.limit]


def some_step() -> RunnableSerializable[str, list[str]]:
    return Words()


some_step().configurable_fields(limit=ConfigurableField(id="limit"))
words = Words().configurable_fields(limits=ConfigurableField(id="limit"))  # E
assert words.invoke("a b c", {"configurable": {"limit": 1}}) == ["a"]

"""A subclass streams a plain iterator."""
from lcel import Runnable, RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate
from typing import Any, Iterator

class Up(Runnable[str, str]):
    def invoke(self, input, config=None, **kwargs):
        return input.upper()
    def stream(self, input: str, config: Any = None, **kwargs: Any) -> Iterator[str]:
        return iter([input])
(Up() | ChatPromptTemplate.from_template("{one}") | RunnableLambda(lambda _: AIMessage("x"))).invoke("a")

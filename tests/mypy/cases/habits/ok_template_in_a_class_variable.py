"""A template sits in a `ClassVar`."""

from typing import ClassVar

from lcel.llm import PromptTemplate


class Greeter:
    TEXT: ClassVar[str] = "Greet {name} in {language}"

    def __init__(self) -> None:
        self.prompt = PromptTemplate.from_template(self.TEXT)

    def ask(self, name: str) -> str:
        return self.prompt.invoke({"name": name, "language": "Dutch"}).to_string()


assert Greeter().ask("Ada")

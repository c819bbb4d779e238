"""Classes and their methods are steps."""

import re
from dataclasses import dataclass, field
from enum import Enum
from operator import itemgetter

from pydantic import BaseModel

from lcel import RunnableLambda
from lcel.llm import HumanMessage


def shout(text: str) -> str:
    return text.upper()


def stars(n: int) -> str:
    return "*" * n


class Colour(Enum):
    RED = "red"


class Person(BaseModel):
    name: str


@dataclass
class Box:
    content: str
    tags: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, text: str) -> "Box":
        return cls(text)

    def size(self) -> int:
        return len(self.content)


print(
    (
        RunnableLambda(str.lower)
        | Colour
        | (lambda colour: colour.name)
        | Box
        | Box.size
        | float
        | round
        | stars
    ).invoke("RED")
)
print(
    (
        {"name": shout}
        | RunnableLambda(Person.model_validate)
        | (lambda person: person.name)
        | Box.of
        | repr
        | list
        | set
        | sorted
        | tuple
    ).invoke("a")
)
print(
    (
        RunnableLambda(shout)
        | re.compile("A").findall
        | enumerate
        | dict
        | (lambda found: found[0])
        | HumanMessage
    ).invoke("a")
)
print(
    (
        RunnableLambda(shout)
        | {"name": shout}
        | (lambda row: Person(**row))
        | Person.model_dump
        | itemgetter("name")
    ).invoke("a")
)

"""attrgetter reads the fields of a record."""

from dataclasses import dataclass
from operator import attrgetter

from lcel import RunnableLambda


def stars(n: int) -> str:
    return "*" * n


@dataclass
class Order:
    item: str
    quantity: int


def read(line: str) -> Order:
    return Order(line, 2)


label = RunnableLambda(read) | {
    "item": attrgetter("item"),
    "bar": attrgetter("quantity") | RunnableLambda(stars),
}
print(label.invoke("tea")["item"].title())

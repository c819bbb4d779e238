"""The bar is drawn from the item's name."""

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


label = RunnableLambda(read) | {  # E
    "item": attrgetter("item"),  # E
    "bar": attrgetter("item") | RunnableLambda(stars),  # E
}  # E
print(label.invoke("tea")["item"].title())

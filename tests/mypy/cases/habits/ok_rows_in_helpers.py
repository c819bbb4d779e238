"""A row is passed to helpers that declare other, compatible types."""

from collections.abc import Mapping, Sequence

from typing_extensions import NotRequired, TypedDict

from lcel import RunnableParallel


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


class Found(TypedDict):
    parts: Sequence[str]
    limit: NotRequired[int]


def count(found: Found) -> int:
    return len(found["parts"])


def scaled(factor: int, found: Found) -> int:
    return factor * count(found)


def size(row: Mapping[str, object]) -> int:
    return len(row)


def fields(parts: list[str], loud: str) -> str:
    return loud + parts[0]


fan = RunnableParallel(parts=words, loud=shout)
print((fan | (lambda row: count(row))).invoke("a"), (fan | (lambda row: scaled(2, row))).invoke("a"))
print((fan | (lambda row: count(found=row))).invoke("a"), (fan | (lambda row: fields(**row))).invoke("a"))
print(
    (fan | size).invoke("a"),
    (fan | len).invoke("a"),
    (fan | sorted).invoke("a"),
    (fan | dict).invoke("a"),
    (fan | str).invoke("a"),
)
print(count(fan.invoke("a")), size(fan.invoke("a")), fields(**fan.invoke("a")))
found: Found = fan.invoke("a")
result = fan.invoke("a")
print(size(result))
print((fan | (lambda row: "{loud}".format(**row))).invoke("a"), (fan | "{loud}".format_map).invoke("a"))

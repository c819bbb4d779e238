"""The assigned int is used as text."""

from typing import Any

from lcel import RunnablePassthrough

answer = RunnablePassthrough.assign(size=lambda row: len(row["text"]))


def size(values: dict[str, Any]) -> int:
    return answer.invoke(values)["size"].strip()  # E


def whole(values: dict[str, str]) -> dict[str, Any]:
    return answer.invoke(values)


print(size({"text": "a"}), whole({"text": "a"}))

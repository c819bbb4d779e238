"""Recursive aliases and JSON flow through steps."""

import json
from collections.abc import Sequence
from typing import cast

from typing_extensions import TypedDict

from lcel import RunnableLambda


def words(text: str) -> list[str]:
    return text.split()


Json = dict[str, "Json"] | list["Json"] | str | int | None


class Tree(TypedDict):
    name: str
    children: list["Tree"]


class Named(TypedDict):
    children: Sequence["Named"]


def load(text: str) -> Json:
    return cast(Json, json.loads(text))


def dump(value: Json) -> str:
    return json.dumps(value)


def tree(name: str) -> Tree:
    return {"name": name, "children": []}


def depth(node: Named) -> int:
    return 1 + max(map(depth, node["children"]), default=0)


print((RunnableLambda(load) | dump | {"parts": words, "n": len} | dump | tree | depth).invoke("[1]"))
print((RunnableLambda(tree) | (lambda node: node["children"]) | RunnableLambda(depth).map()).invoke("a"))

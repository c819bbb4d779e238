"""A dict of mixed values says nothing about any one key."""

from operator import itemgetter

from lcel import RunnableLambda, RunnablePassthrough


def stars(n: int) -> str:
    return "*" * n


def load(name: str) -> dict[str, str | int]:
    return {"name": name, "age": 3}


def loose(name: str) -> dict[str, object]:
    return {"name": name, "age": 3}


print((RunnableLambda(load) | itemgetter("age") | stars).invoke("a"))
print((RunnableLambda(load) | (lambda row: row["name"].upper())).invoke("a"))
print((RunnableLambda(loose) | (lambda row: row["age"] + 1) | stars).invoke("a"))
print(
    (
        RunnableLambda(load)
        | RunnablePassthrough.assign(next=lambda row: row["age"] + 1)
        | itemgetter("next")
        | stars
    ).invoke("a")
)

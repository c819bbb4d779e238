"""The keyword given to invoke is misspelt."""

from lcel import RunnableLambda, chain


def shout(text: str) -> str:
    return text.upper()


def truncate(text: str, limit: int) -> str:
    return text[:limit]


@chain
def greet(name: str) -> str:
    return f"Hello {name}"


step = RunnableLambda(truncate)  # E
options = {"limit": 1}
print(step.invoke("abc", limits=2), step.bind(**options).invoke("abc"))  # E
print((step | shout).bind(limit=1).invoke("abc"), step.with_retry().bind(limit=2).batch(["abc"]))
print((greet | step.bind(limit=2)).invoke("Ada"))

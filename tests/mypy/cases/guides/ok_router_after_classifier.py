"""A dict step makes the router's key and input."""

from lcel import RouterRunnable, RunnableLambda, RunnablePassthrough


def shout(text: str) -> str:
    return text.upper()


def stars(n: int) -> str:
    return "*" * n


def kind(text: str) -> str:
    return "count" if text.isdigit() else "loud"


router = RouterRunnable({"count": RunnableLambda(int) | stars, "loud": RunnableLambda(shout)})
pipeline = {"key": kind, "input": RunnablePassthrough()} | router
assert pipeline.invoke("2").count("*") == 2

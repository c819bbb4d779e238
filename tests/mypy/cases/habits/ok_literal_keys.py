"""A constant from a lambda, or in an input, fits a Literal."""

from typing import Literal

from typing_extensions import TypedDict

from lcel import RunnableLambda, RunnableParallel


def shout(text: str) -> str:
    return text.upper()


class Request(TypedDict):
    mode: Literal["a", "b"]


def serve(request: Request) -> str:
    return request["mode"]


def pick(mode: Literal["a", "b"]) -> str:
    return mode


fixed = RunnableParallel(mode=lambda _: "a")
print((fixed | serve).invoke(1), (RunnableLambda(shout) | {"mode": lambda _: "b"} | serve).invoke("x"))
print(
    RunnableLambda(serve).invoke({"mode": "a"}),
    RunnableLambda(pick).invoke("b"),
    RunnableLambda(pick).batch(["a", "b"]),
)
print((RunnableLambda(shout) | (lambda text: "a" if text else "b") | pick).invoke("x"))
print((RunnableLambda(shout) | (lambda text: {"mode": "a"}) | serve).invoke("x"))
print(RunnableLambda(serve).invoke(dict(mode="a")))

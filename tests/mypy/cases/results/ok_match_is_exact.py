"""Each case of a result has its own type, and together they are all there is."""

from returns.result import Failure, Success
from typing_extensions import assert_never

from lcel import RunnableLambda


def stars(n: int) -> str:
    return "*" * n


def price(name: str) -> int:
    return int({"tea": "3", "air": "free"}[name])


priced = RunnableLambda(price).as_result(KeyError, ValueError)


def report(name: str) -> str:
    outcome = priced.invoke(name)
    match outcome:
        case Success(amount):
            return stars(amount)
        case Failure(error):
            return type(error).__name__
        case _:
            assert_never(outcome)


assert [report(name) for name in ("tea", "air", "gold")] == ["***", "ValueError", "KeyError"]

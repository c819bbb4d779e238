"""The value of a Success is the step's int."""

from returns.result import Failure, Success
from typing_extensions import assert_never

from lcel import RunnableLambda


def shout(text: str) -> str:
    return text.upper()


def price(name: str) -> int:
    return int({"tea": "3", "air": "free"}[name])


priced = RunnableLambda(price).as_result(KeyError, ValueError)


def report(name: str) -> str:
    outcome = priced.invoke(name)
    match outcome:
        case Success(amount):
            return shout(amount)  # E
        case Failure(error):
            return type(error).__name__
        case _:
            assert_never(outcome)


assert [report(name) for name in ("tea", "air", "gold")] == ["***", "ValueError", "KeyError"]

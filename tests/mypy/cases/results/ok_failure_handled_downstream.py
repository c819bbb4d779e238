"""The step after as_result takes both cases."""

from returns.result import Failure, Success

from lcel import RunnableLambda


def stars(n: int) -> str:
    return "*" * n


def or_zero(outcome: Success[int] | Failure[ValueError]) -> int:
    return outcome.value_or(0)


def parse(text: str) -> int:
    return int(text)


pipeline = RunnableLambda(parse).as_result(ValueError) | or_zero | stars
assert pipeline.batch(["2", "x"]) == ["**", ""]

"""The step after as_result takes the bare value."""

from returns.result import Failure, Success

from lcel import RunnableLambda


def stars(n: int) -> str:
    return "*" * n


def or_zero(outcome: Success[int] | Failure[ValueError]) -> int:
    return outcome.value_or(0)


def parse(text: str) -> int:
    return int(text)


pipeline = RunnableLambda(parse).as_result(ValueError) | stars  # E
assert pipeline.batch(["2", "x"]) == ["**", ""]

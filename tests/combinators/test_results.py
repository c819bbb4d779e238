import pytest
from returns.result import Failure, Success

from lcel import RunnableLambda
from tests.support import fail, modes, output


@modes()
def test_a_listed_error_becomes_a_failure_and_any_other_raises(mode):
    step = RunnableLambda(int).as_result(KeyError, ValueError)
    assert output(step, mode, "7") == Success(7)
    assert type(output(step, mode, "seven").failure()) is ValueError
    with pytest.raises(TypeError):
        output(step, mode, [])


@modes()
def test_unwrapping_raises_the_very_error(mode):
    error = KeyError("held")
    with pytest.raises(KeyError) as caught:
        output(RunnableLambda(lambda _: Failure(error)).unwrap_result(), mode, 1)
    assert caught.value is error


def test_a_failure_must_hold_an_exception_to_be_unwrapped():
    with pytest.raises(TypeError, match="holds an exception"):
        RunnableLambda(Failure).unwrap_result().invoke("text")


def test_with_no_types_any_exception_is_a_failure():
    assert type(RunnableLambda(fail).as_result().invoke(1).failure()) is KeyError

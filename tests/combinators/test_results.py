import pickle

import pytest
from returns.result import Failure, Success

from lcel import RunnableLambda
from tests.support import fail, modes, output, run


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


# and_then and recover.


class OutOfStock:
    """A domain error that is no exception."""


def invert(number):
    return 1 / number


def nothing(_):
    return 0.0


def parsed():
    return RunnableLambda(int).as_result(ValueError)


@modes()
def test_and_then_goes_on_with_a_success_and_passes_a_failure_by(mode):
    step = parsed().and_then(RunnableLambda(invert).as_result(ZeroDivisionError))
    assert output(step, mode, "4") == Success(0.25)
    assert isinstance(output(step, mode, "0").failure(), ZeroDivisionError)
    assert isinstance(output(step, mode, "four").failure(), ValueError)


def test_and_then_takes_any_step_and_wraps_a_plain_output():
    step = parsed().and_then({"half": lambda n: n / 2, "text": str})
    assert step.invoke("4") == Success({"half": 2, "text": "4"})


def test_and_then_catches_nothing():
    with pytest.raises(ZeroDivisionError):
        parsed().and_then(invert).invoke("0")


def test_and_then_awaits_an_async_step_and_hands_it_the_config():
    async def label(number, config):
        return f"{number} {config['configurable']['unit']}"

    call = parsed().and_then(label).ainvoke("4", {"configurable": {"unit": "kg"}})
    assert run(call) == Success("4 kg")


def test_and_then_after_a_plain_value_names_the_remedy():
    with pytest.raises(TypeError, match="as_result"):
        RunnableLambda(int).and_then(invert).invoke("4")


@modes()
def test_recover_handles_its_error_type_and_no_other(mode):
    step = parsed().and_then(RunnableLambda(invert).as_result(ZeroDivisionError))
    step = step.recover(ArithmeticError, nothing)
    assert output(step, mode, "4") == Success(0.25)
    assert output(step, mode, "0") == Success(0.0)
    assert isinstance(output(step, mode, "four").failure(), ValueError)


def test_recover_works_on_errors_that_are_no_exceptions_and_may_fail_again():
    order = RunnableLambda(lambda _: Failure(OutOfStock()))
    assert order.recover(OutOfStock, lambda _: Failure("sorry")).invoke("tea") == Failure("sorry")


def test_a_railway_pickles_and_is_drawn_with_its_steps():
    step = parsed().and_then(invert).recover(ValueError, nothing)
    assert pickle.loads(pickle.dumps(step)).invoke("x") == Success(0.0)
    drawing = step.get_graph().draw_mermaid()
    assert "invert" in drawing
    assert "nothing" in drawing

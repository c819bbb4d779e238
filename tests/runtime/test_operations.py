"""The traits by which a step's neighbours choose how to run it."""

import pytest

from lcel import (
    ConfigurableField,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
)
from lcel.core.compiled import operations
from lcel.laws import steps
from tests.support import ainc, inc

WRAPPERS = {
    "alone": lambda step: step,
    "pipe": lambda step: step | ainc,
    "binding": lambda step: step.with_config(tags=["t"]),
    "retry": lambda step: step.with_retry(),
    "fallback": lambda step: step.with_fallbacks([step]),
    "alternatives": lambda step: step.with_retry().configurable_alternatives(
        ConfigurableField("c"), b=step
    ),
    "parallel": lambda step: RunnableParallel(a=step, b=ainc),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_step_holds_a_thread_only_if_a_function_in_it_is_sync(wrap):
    assert operations(wrap(RunnableLambda(inc))).needs_thread
    assert operations(wrap(RunnablePassthrough(inc))).needs_thread
    assert not operations(wrap(RunnableLambda(inc, ainc))).needs_thread


@pytest.mark.parametrize("name", sorted(WRAPPERS.keys() - {"parallel"}))
@pytest.mark.parametrize("function", [inc, ainc, steps.echo, steps.aecho])
def test_a_function_needs_its_whole_input_and_a_generator_does_not(name, function):
    assert operations(WRAPPERS[name](RunnableLambda(function))).needs_whole_input
    assert not operations(WRAPPERS[name](RunnableGenerator(steps.spell))).needs_whole_input

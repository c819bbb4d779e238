"""What every built-in step has in common: it is a value, and it refuses bad input at once."""

import pickle
import traceback
from functools import partial

import pytest

import lcel
from lcel import (
    ConfigurableField,
    ConfigurableFieldSingleOption,
    RouterRunnable,
    RunnableBranch,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    RunnablePick,
    RunnableSequence,
    chain,
)
from lcel.laws.steps import Append, aspell, spell
from tests.support import ainc, call, fail, inc, modes

STEP = RunnableLambda(inc)
WRITTEN = [
    "RunnableLambda(inc, ainc, name='up')",
    "RunnableLambda(partial(int, base=2))",
    "RunnableGenerator(spell, aspell)",
    "(RunnableLambda(inc) | RunnablePassthrough(func=print) | RunnablePick(keys=['a']))",
    "RunnableSequence(RunnableLambda(inc), RunnableLambda(str), name='both')",
    "RunnableParallel({'a': RunnableLambda(inc)})",
    "RunnableAssign(mapper=RunnableParallel({'a': RunnableLambda(len)}))",
    "RunnableBranch((RunnableLambda(bool), RunnableLambda(inc)), RunnableLambda(str))",
    "RouterRunnable(runnables={'a': RunnableLambda(inc)})",
    "RunnableLambda(inc).map()",
    "RunnableLambda(inc).bind(by=(1,)).with_config(tags=['a']).with_types(input_type=int)",
    "RunnableLambda(inc).with_retry(retry_if_exception_type=(KeyError,), stop_after_attempt=2)",
    "RunnableLambda(inc).with_fallbacks([RunnableLambda(str)], exception_key='error')",
    "RunnableLambda(inc).as_result(KeyError, OSError)",
]


@chain
def decorated(x):
    return x + 1


def built(code):
    return eval(
        code, vars(lcel) | globals() | {"partial": partial, "spell": spell, "aspell": aspell}
    )


@pytest.mark.parametrize("code", WRITTEN)
def test_a_step_shows_as_the_code_that_built_it_and_cannot_change(code):
    step = built(code)
    assert repr(pickle.loads(pickle.dumps(step))) == repr(step) == code
    with pytest.raises(AttributeError, match="run_name"):
        step.name = "other"
    with pytest.raises(AttributeError, match="immutable"):
        del step.anything


def test_steps_are_equal_when_they_are_built_alike():
    codes = [code for code in WRITTEN if "partial" not in code]
    assert len({built(code) for code in codes * 2}) == len(codes)
    assert all((built(a) == built(b)) == (a == b) for a in codes for b in codes)


def test_the_dicts_inside_a_step_cannot_change_either():
    with pytest.raises(TypeError, match="cannot be changed"):
        STEP.bind(a=1).kwargs["a"] = 2


def test_a_secret_does_not_show():
    assert "hunter2" not in repr(STEP.bind(api_key="hunter2", headers={"Authorization": "hunter2"}))


def test_a_decorated_function_pickles():
    assert pickle.loads(pickle.dumps(decorated)).invoke(1) == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: STEP | 3, "lambda _: 3"),
        (lambda: STEP | [inc, inc], r"a \| b"),
        (lambda: STEP | ainc(1), r"write ainc, not ainc\(\.\.\.\)"),
        (lambda: STEP | spell([]), "write spell, not"),
        (lambda: STEP | RunnablePassthrough, r"Write RunnablePassthrough\(\)"),
        (lambda: RunnableLambda(STEP), "use it as it is"),
        (lambda: RunnableLambda(None), "needs a function"),
        (lambda: RunnableLambda(inc, 3), "needs a function"),
        (lambda: RunnableLambda(ainc, ainc), "two async functions"),
        (lambda: RunnableGenerator(inc), "use RunnableLambda"),
        (lambda: RunnableGenerator(3), "generator function"),
        (lambda: RunnableSequence(inc), "at least two"),
        (lambda: RunnableSequence(inc, inc, first=inc), "not both"),
        (lambda: RunnableParallel([inc]), "a name for each"),
        (lambda: RunnablePick(3), "a key or a list"),
        (lambda: RunnableBranch(inc), "at least one"),
        (lambda: RunnableBranch((inc, inc)), "a default"),
        (lambda: RunnableBranch(inc, inc), "pair"),
        (lambda: RunnableBranch((inc, inc, inc), inc), "pair"),
        (lambda: RouterRunnable([inc]), "dict of steps"),
        (lambda: RouterRunnable({"a": inc}).invoke("a"), "'key'"),
        (lambda: STEP.with_retry(stop_after_attempt=0), "stop_after_attempt=1"),
        (lambda: STEP.with_retry(retry_if_exception_type=KeyboardInterrupt), "of Exception"),
        (lambda: STEP.with_retry(exponential_jitter_params={"maximum": 1}), "its keys are"),
        (lambda: STEP.with_retry(exponential_jitter_params={"max": -1}), "from 0"),
        (lambda: STEP.with_fallbacks(STEP), r"\[step\]"),
        (lambda: STEP.with_config(tags="a"), r"tags=\['a'\]"),
        (lambda: STEP.with_listeners(on_end=3), "function of the run"),
        (lambda: STEP.unwrap_result().invoke(1), "as_result"),
        (lambda: STEP.invoke(1, 2), "one input"),
        (lambda: STEP.invoke(1, {"metadata": []}), "must be a dict"),
        (lambda: STEP.invoke(1, {"callbacks": print}), "must be a list"),
        (lambda: STEP.invoke(1, {"callbacks": [lcel.BaseCallbackHandler]}), "an instance"),
        (lambda: STEP.invoke(1, {"recursion_limit": -1}), "from 0"),
        (lambda: STEP.batch([1], {"max_concurrency": 0}), "Write 1"),
        (lambda: STEP.batch([1], {"executor": 4}), "ProcessPoolExecutor"),
        (lambda: STEP.batch([1], [{}, {}]), "2 configs for 1 inputs"),
        (lambda: STEP.batch({"a": 1}), "Put it in a list"),
        (lambda: (STEP | ainc).invoke(1), "Await ainvoke"),
        (lambda: RunnableLambda(lambda x: ainc(x)).invoke(1), "returned the coroutine"),
        (lambda: Append(endng="!"), "no field 'endng'"),
        (lambda: Append().configurable_fields(end=ConfigurableField("a")), "no field 'end'"),
        (lambda: Append().configurable_fields(ending="a"), "ConfigurableField"),
        (
            lambda: Append().configurable_fields(
                ending=ConfigurableFieldSingleOption("a", {}, "b")
            ),
            "Use one of",
        ),
        (lambda: Append().configurable_alternatives("which"), "ConfigurableField"),
        (lambda: Append().configurable_alternatives(ConfigurableField("a"), b=3), "b=3"),
        (lambda: Append().configurable_alternatives(ConfigurableField("a"), default=STEP), "both"),
    ],
)
def test_a_mistake_is_refused_with_what_to_write(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


@modes("invoke", "ainvoke")
def test_a_traceback_does_not_grow_with_the_pipe(mode):
    def frames(length):
        with pytest.raises(KeyError) as caught:
            call(RunnableSequence(*[inc] * length, fail), mode, 0)
        return sum("/lcel/" in each.filename for each in traceback.extract_tb(caught.tb))

    assert frames(1) == frames(50) <= (2 if mode == "invoke" else 10)

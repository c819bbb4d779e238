import re

import pytest
from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda
from lcel.laws import LawBroken, check_combinator, check_equal, check_laws, checking, law
from tests.laws import planted
from tests.support import ROOT, ainc


class Shout(Runnable):
    def invoke(self, input, config=None, **kwargs):
        return input.upper()


class BadStream(Shout):
    def stream(self, input, config=None, **kwargs):
        yield from input


class BadBatch(Shout):
    def batch(self, inputs, *args, **kwargs):
        return super().batch(inputs, *args, **kwargs)[::-1]


class Forgetful(Shout):
    def batch(self, inputs, *args, **kwargs):
        return super().batch([*dict.fromkeys(inputs)], *args, **kwargs)


class BadAsync(Shout):
    async def ainvoke(self, input, config=None, **kwargs):
        return input


def test_lawful_steps_pass():
    assert check_laws(Shout(), ["ab", "c", 3]) is None
    assert check_laws(RunnableLambda(ainc), [1]) is None


@pytest.mark.parametrize(
    ("step", "law"),
    [
        (BadStream(), "stream_adds_up"),
        (BadBatch(), "batch_is_invoke"),
        (Forgetful(), "batch_is_invoke"),
        (BadAsync(), "async_equals"),
    ],
)
def test_a_method_that_disagrees_with_invoke_is_caught(step, law):
    with pytest.raises(LawBroken, match=rf"(?s)^{law}.*skip=\['{law}"):
        check_laws(step, ["ab", "c"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((str.upper, ["a"]), "needs a Runnable"),
        ((Shout(), "ab"), "list of inputs"),
        ((Shout(), []), "no inputs"),
        ((Shout(), [1]), "raised on every input"),
    ],
)
def test_a_check_that_could_not_fail_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_laws(*arguments)


@pytest.fixture
def threads_released():
    yield
    planted.LeavesAThread.released.set()
    planted.LeavesAThread.released.clear()


@pytest.mark.parametrize("step", planted.FAULTY)
def test_a_planted_fault_is_found_and_explained(step, threads_released):
    with pytest.raises(LawBroken, match="The usual cause"):
        check_laws(step(), planted.INPUTS)


@pytest.mark.parametrize(
    "step",
    [
        planted.Lawful(),
        planted.LawfulStreams(),
        RunnableLambda(planted.shout).with_retry(wait_exponential_jitter=False) | {"n": len},
    ],
)
def test_a_step_with_no_fault_passes(step):
    assert check_laws(step, planted.INPUTS) is None


def test_a_strategy_gives_the_smallest_input_that_breaks_a_law():
    class Trims(Shout):
        def stream(self, input, config=None, **kwargs):
            yield input.strip().upper()

    with pytest.raises(LawBroken) as caught:
        check_laws(Trims(), st.text("a "))
    assert caught.value.case["x"] == " "
    assert check_laws(Trims(), st.text("a "), skip=["stream_adds_up", "async_equals_sync"]) is None


def cached(step):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], names := {"__name__": __name__})
    return names["Cached"](bound=step)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda step: step.with_retry(wait_exponential_jitter=False),
        lambda step: step.with_fallbacks([step]),
        lambda step: step.with_timeout(3600),
        lambda step: step.with_rate_limit(1e9),
        lambda step: step.as_result(KeyError).and_then(str).unwrap_result(),
        cached,
    ],
    ids=["retry", "fallback", "timeout", "rate limit", "railway", "the cache of the docs"],
)
def test_a_lawful_combinator_passes(wrap):
    assert check_combinator(wrap, examples=8) is None


@pytest.mark.parametrize("kind", [planted.DropsTags, planted.StartsEarly, planted.LeavesATask])
def test_a_faulty_combinator_is_found(kind):
    def wrap(step):
        vars(wrapper := kind())["step"] = step
        return wrapper

    with pytest.raises(LawBroken):
        check_combinator(wrap)


def test_steps_that_differ_in_one_mode_are_not_equal():
    assert check_equal(Shout(), RunnableLambda(lambda text: text.upper()), st.text("ab")) is True
    with pytest.raises(LawBroken, match="mode='stream'"):
        check_equal(Shout(), BadStream(), ["a"])


def test_a_law_that_is_async_or_gives_false_can_fail():
    async def never(x):
        raise AssertionError

    for holds in (never, lambda x: x != x):
        with pytest.raises(LawBroken):
            law(x=st.integers())(holds).check(examples=5)
    with pytest.raises(TypeError, match="never run"):
        law(x=st.integers())(lambda x: (yield))


def test_the_page_lists_the_laws_that_are_checked():
    page = (ROOT / "docs/semantics.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| (both|combinators) \| (.*) \|$", page, re.M)
    assert listed == [
        (each.name, "both" if each in checking.STEP_LAWS else "combinators", cause)
        for each, cause in checking.COMBINATOR_LAWS.items()
    ]

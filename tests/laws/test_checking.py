import asyncio
import re
import threading

import pytest
from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda, RunnableParallel
from lcel.laws import LAWS, Law, LawBroken, cases, check_combinator, check_equal, check_laws, law
from lcel.laws.calls import see
from lcel.laws.probe import Probe, Witness, aworking
from tests.laws import planted
from tests.support import PATIENCE, ROOT, ainc, tries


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
    tries = 3 if step is planted.NumbersOutputsAsTheyFinish else 1  # It shows only in a race.
    with pytest.raises(LawBroken, match="The usual cause"):
        for _ in range(tries):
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


class HoldsASemaphore(Shout):
    def __init__(self):
        self.slots = asyncio.Semaphore(1)

    async def ainvoke(self, input, config=None, **kwargs):
        async with self.slots:
            await asyncio.sleep(0)
            return input.upper()


class OnlyAsync(Runnable):
    def invoke(self, input, config=None, **kwargs):
        raise NotImplementedError

    async def ainvoke(self, input, config=None, **kwargs):
        return input.upper()


def wraps_its_error(text):
    try:
        return int(text)
    except ValueError as error:
        raise RuntimeError(error) from error


@pytest.mark.parametrize(
    "step",
    [
        HoldsASemaphore(),
        OnlyAsync(),
        RunnableLambda(wraps_its_error),
        RunnableParallel(a=float, b=re.compile("").match),
    ],
    ids=["one loop", "no sync form", "an error in an error", "NaN, and a class with no =="],
)
def test_a_correct_step_that_is_awkward_to_test_passes(step):
    assert check_laws(step, ["1", "nan"]) is None


def test_a_run_on_a_thread_may_end_after_its_cancelled_parent():
    begun, raised = threading.Event(), threading.Event()
    inner = RunnableLambda(lambda _: begun.set() or raised.wait())

    async def fail(_):
        await asyncio.to_thread(begun.wait)
        raise KeyError

    class Releasing(Witness):
        def settled(self):
            raised.set()
            return super().settled()

    step = RunnableParallel(slow=lambda x: inner.invoke(x), failing=fail)
    case = {"step": step, "mode": "ainvoke", "pieces": ["x"], "handlers": [Releasing()]}
    assert LAWS["runs_end_inside_their_parent"](**case) is None


def test_a_change_to_the_input_is_found_even_if_a_second_one_adds_nothing():
    rows = [{"q": 1}]
    with pytest.raises(LawBroken, match=r"changed \{'q': 1\} into \{'q': 1, 'n': 1\}"):
        check_laws(RunnableLambda(lambda row: row.setdefault("n", 1)), rows)
    assert rows == [{"q": 1}]


def test_outputs_that_cannot_be_compared_are_named_as_the_cause():
    with pytest.raises(LawBroken, match="Give that class an __eq__"):
        check_laws(RunnableLambda(lambda _: object()), ["a"])


def test_a_script_leaves_a_lambda_for_the_reader_to_define():
    left = RunnableLambda(lambda x: x)
    with pytest.raises(LawBroken) as caught:
        check_equal(left, RunnableLambda(abs), [-22, -1, 3])
    assert caught.value.case["pieces"] == [-1]
    with pytest.raises(LawBroken):
        exec(caught.value.code, {"left": left})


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
        lambda step: RunnableLambda(lambda x, config: step.invoke(x, config)),
        lambda step: step.with_retry(wait_exponential_jitter=False),
        lambda step: step.with_fallbacks([step]),
        lambda step: step.with_timeout(3600),
        lambda step: step.with_rate_limit(1e9),
        lambda step: step.as_result(KeyError).and_then(str).unwrap_result(),
        cached,
    ],
    ids=[
        "function",
        "retry",
        "fallback",
        "timeout",
        "rate limit",
        "railway",
        "the cache of the docs",
    ],
)
def test_a_lawful_combinator_passes(wrap):
    assert check_combinator(wrap, examples=tries(8)) is None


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


def test_the_order_of_a_parallels_branches_tells_no_steps_apart():
    assert check_equal(RunnableParallel(a=len, b=str), RunnableParallel(b=str, a=len), ["ab"])


def test_only_the_modes_that_are_named_are_compared():
    assert check_equal(Shout(), BadStream(), ["a"], modes=["invoke", "abatch"])
    for modes in ("invoke", [], ["call"]):
        with pytest.raises(ValueError, match="list of some of"):
            check_equal(Shout(), Shout(), ["a"], modes=modes)
    with pytest.raises(ValueError, match="Both steps are async"):
        check_equal(OnlyAsync(), OnlyAsync(), ["a"], modes=["invoke"])


@pytest.mark.parametrize(
    ("given", "message"), [({"y": st.none()}, "by its name"), ({"x": [1]}, "Hypothesis strategy")]
)
def test_a_law_that_could_not_be_called_is_refused_as_it_is_made(given, message):
    with pytest.raises(TypeError, match=message):
        law(**given)(lambda x: True)


def test_a_law_that_is_async_or_gives_false_can_fail():
    async def never(x):
        raise AssertionError

    for holds in (never, lambda x: x != x):
        with pytest.raises(LawBroken):
            law(x=st.integers())(holds).check(examples=5)
    with pytest.raises(TypeError, match="never run"):
        law(x=st.integers())(lambda x: (yield))


def test_the_page_lists_the_laws_that_are_checked():
    page = (ROOT / "docs/laws.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)` \| (both|combinators) \| (.*) \|$", page, re.M)
    assert listed == [
        (check.law.name, "both" if check in cases.OF_A_STEP else "combinators", check.cause)
        for check in cases.OF_A_COMBINATOR
    ]


def test_every_listed_law_is_really_tried(monkeypatch):
    tried, call = set(), Law.__call__
    monkeypatch.setattr(Law, "__call__", lambda law, **case: tried.add(law) or call(law, **case))
    check_laws(planted.Lawful(), planted.INPUTS)
    assert tried == {check.law for check in cases.OF_A_STEP}


def test_async_work_on_another_threads_loop_is_not_held_against_a_cancelled_call(threads_end):
    returned = threading.Event()

    async def outlast():
        async with aworking("elsewhere") as watcher:
            watcher.stop("cancel")
            returned.wait(PATIENCE)

    with Probe().watching() as watcher:
        see(RunnableLambda(lambda _: asyncio.run(outlast())), "ainvoke", ["x"])
    returned.set()
    threads_end()
    assert (watcher.stopped, watcher.left_behind) == (True, [])

"""Steps of one's own, written with `lcel.extend` alone."""

import pickle
import threading
from contextvars import ContextVar

import pytest

from lcel import Runnable, RunnableLambda
from lcel.extend import (
    Attempt,
    Combinator,
    Evaluate,
    Layer,
    guarded,
    operations,
    planned,
    redirected,
    start_thread,
    unwrap,
)
from lcel.graph import START, StateGraph, get_runtime
from lcel.laws import check_laws
from lcel.laws.steps import Bulk
from tests.graph.support import Box
from tests.support import PATIENCE, ROOT, call, fail, inc, modes, output, source
from tests.test_docs import examples


class Repeat(Combinator):
    step: Runnable
    times: int = 2

    def check(self):
        if self.times < 1:
            raise ValueError("times must be 1 or more")

    def build(self):
        step = operations(self.step)

        def plan(value, kwargs):
            for _ in range(self.times - 1):
                value = unwrap((yield from Evaluate(step, value, kwargs)))
            return (yield from Attempt(step, value, kwargs))

        return planned(plan, [step])


class Watched(Layer):
    """Tells `on_wait` of each wait, before it begins."""

    on_wait: object = int

    def wrap(self, step):
        def guard(work):
            self.on_wait()
            return work()

        async def aguard(work):
            self.on_wait()
            return await work()

        return guarded(step, guard, aguard)


BOTH = pytest.mark.parametrize("make", [lambda f: Repeat(step=f), lambda f: Watched(bound=f)])


@modes()
def test_one_plan_serves_every_mode_and_a_function_is_made_a_step(mode):
    assert output(Repeat(step=inc, times=3), mode, 0) == 3


@BOTH
def test_it_obeys_the_laws(make):
    check_laws(make(inc), [0, 1])


def test_fields_are_checked_as_the_step_is_made():
    with pytest.raises(ValueError, match="1 or more"):
        Repeat(step=inc, times=0)
    with pytest.raises(TypeError, match="step"):
        Repeat()
    with pytest.raises(TypeError, match="tims"):
        Repeat(step=inc, tims=2)


def test_fields_cannot_change():
    with pytest.raises(AttributeError):
        Repeat(step=inc).times = 3


def test_fields_decide_the_repr_and_equality():
    step = Repeat(step=inc, times=3)
    assert repr(step) == "Repeat(step=RunnableLambda(inc), times=3)"
    assert step == Repeat(step=inc, times=3) != Repeat(step=inc)
    assert hash(step) == hash(Repeat(step=inc, times=3))


@BOTH
def test_it_pickles_even_after_a_call(make):
    result = (step := make(inc)).invoke(0)
    copy = pickle.loads(pickle.dumps(step))
    assert (copy, copy.invoke(0)) == (step, result)


@BOTH
def test_its_steps_are_drawn(make):
    assert "inc" in make(inc).get_graph().draw_mermaid()


def test_a_layer_lends_the_attributes_of_its_step():
    assert Watched(bound=inc).func is inc


def test_a_mistake_in_wrap_is_named():
    class Forgetful(Layer):
        def wrap(self, step):
            pass

    class Misspelt(Layer):
        def wrap(self, step):
            return step.invok

    with pytest.raises(TypeError, match=r"Forgetful .* must give Operations"):
        Forgetful(bound=inc).invoke(0)
    with pytest.raises(AttributeError, match="invok"):
        Misspelt(bound=inc).invoke(0)


@pytest.mark.parametrize(
    ("mode", "value", "count"),
    [
        *[(mode, 0, 1) for mode in ("invoke", "ainvoke")],
        *[(mode, [0, 0], 2) for mode in ("batch", "abatch")],
        *[(mode, 0, len("abc") + 1) for mode in ("stream", "astream")],
    ],
)
def test_a_guard_stands_around_each_output_and_each_chunk_and_the_end(mode, value, count):
    waits = []
    call(Watched(bound=source(lambda: "abc"), on_wait=lambda: waits.append(1)), mode, value)
    assert len(waits) == count


@modes()
def test_a_guard_that_raises_keeps_its_step_from_starting(mode):
    calls = []
    with pytest.raises(KeyError):
        output(Watched(bound=RunnableLambda(calls.append), on_wait=lambda: fail(1)), mode, 0)
    assert calls == []


def test_a_thread_gets_a_copy_of_the_context():
    (user := ContextVar("user")).set("guest")
    job = start_thread(lambda: (user.get(), threading.current_thread(), user.set("other")))
    seen, thread, _ = unwrap(job.result(PATIENCE))
    assert seen == user.get() == "guest"
    assert thread is not threading.current_thread()


def test_a_threads_error_is_raised_by_unwrap():
    outcome = start_thread(lambda: fail(1)).result(PATIENCE)
    with pytest.raises(KeyError):
        unwrap(outcome)


class Keeping(Layer):
    """A cache with the slip of keeping what an `Attempt` gave."""

    def wrap(self, step):
        kept = []

        def plan(value, kwargs):
            if not kept:
                kept.append((yield from Attempt(step, value, kwargs)))
            return kept[0]

        return planned(plan, [step])


@modes()
@pytest.mark.parametrize("first", ["stream", "astream"])
@pytest.mark.parametrize("inner", [RunnableLambda(str), Bulk(ending="")])
def test_the_stream_of_a_kept_attempt_raises_in_another_call(first, mode, inner):
    step = Keeping(bound=inner)
    assert output(step, first, "ada") == "ada"
    with pytest.raises(TypeError, match="yield Evaluate"):
        output(step, mode, "bob")


@modes("invoke", "ainvoke", "stream", "astream")
def test_a_kept_attempt_on_another_calls_input_raises(mode):
    class Repeating(Layer):
        def wrap(self, step):
            kept = []

            def plan(value, kwargs):
                kept.append(Attempt(step, value, kwargs))
                return (yield from kept[0])

            return planned(plan, [step], reads_input=False)

    step = Repeating(bound=str)
    assert output(step, "stream", "ada") == "ada"
    with pytest.raises(TypeError, match="stand-in"):
        output(step, mode, "bob")


USERS = [{"configurable": {"user": user}} for user in ("ada", "bob", "ada")]


@modes("batch", "abatch")
def test_inputs_that_are_redirected_with_different_keywords_are_not_batched_together(mode):
    batches = []

    class Greet(Runnable):
        def invoke(self, input, config=None, user=None):
            return user

        def batch(self, inputs, config=None, *, return_exceptions=False, user=None):
            batches.append((user, len(inputs)))
            return [user] * len(inputs)

        async def abatch(self, *args, **kwargs):
            return self.batch(*args, **kwargs)

    class ForUser(Layer):
        def wrap(self, step):
            return redirected(lambda scope, _: (step, scope, scope["configurable"]), [step])

    assert call(ForUser(bound=Greet()), mode, [1, 2, 3], USERS) == ["ada", "bob", "ada"]
    assert sorted(batches) == [("ada", 2), ("bob", 1)]


@pytest.fixture
def cached():
    """The class that people copy from the docs."""
    exec(examples(ROOT / "docs/extending.md")[0], names := {"__name__": "page"})
    return names["Cached"]


@modes()
def test_the_cache_in_the_docs_keeps_users_apart(cached, mode):
    ran = []
    balance = RunnableLambda(lambda _, config: ran.append(1) or [config["configurable"]["user"]])
    step = cached(bound=balance)
    for config in USERS:
        step.invoke("balance", config).append("an edit")
        assert output(step, mode, "balance", config) == [config["configurable"]["user"]]
    assert len(ran) == 2


def test_the_cache_in_the_docs_keeps_the_contexts_of_a_graph_apart(cached):
    step = cached(bound=lambda _: get_runtime().context)
    graph = StateGraph(Box).add_node("ask", lambda state: {"held": step.invoke("balance")})
    app = graph.add_edge(START, "ask").compile()
    assert [app.invoke({"held": 0}, context=who)["held"] for who in "ab"] == ["a", "b"]


@pytest.mark.parametrize("part", ["scope", "kwargs"])
def test_a_redirect_cannot_change_what_other_calls_share(part):
    class Editing(Layer):
        def wrap(self, step):
            def redirect(scope, kwargs):
                (scope if part == "scope" else kwargs)["user"] = "ada"
                return step, scope, kwargs

            return redirected(redirect, [step])

    step = Editing(bound=lambda value, user=None: value)
    for shared in (step, RunnableLambda(abs) | step):
        with pytest.raises(TypeError, match="cannot be changed"):
            shared.batch([1, 2])


@pytest.mark.parametrize("step", [RunnableLambda(len), Bulk()], ids=["alone", "together"])
def test_a_plans_keywords_pickle_alike_however_it_is_called(step):
    keys = set()

    class Keyed(Layer):
        def wrap(self, step):
            def plan(value, kwargs):
                keys.add(pickle.dumps(kwargs))
                return (yield from Evaluate(step, value, kwargs))

            return planned(plan, [step])

    for each in (Keyed(bound=step), RunnableLambda(str) | Keyed(bound=step)):
        for mode in ("invoke", "ainvoke", "batch", "abatch", "stream", "astream"):
            call(each, mode, "a")
    assert keys == {pickle.dumps({})}

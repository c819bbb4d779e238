"""An answer belongs to one question."""

import asyncio
import contextvars
import itertools
import sys
import threading
from uuid import UUID, uuid4

import pytest
from langchain_core.runnables import RunnableLambda as TheirLambda

from lcel import RunnableLambda
from lcel.concurrency.threads import ContextThreadPoolExecutor
from lcel.graph import START, Command, InMemorySaver, ThreadConflictError, interrupt
from lcel.llm import AIMessage
from tests.graph.support import ONE, Box, State, asks, in_a_row, line, says
from tests.support import PATIENCE, call, modes, run

NAMES = ["ann", "bob"]


def test_an_answer_that_is_sent_again_does_not_reach_a_later_question(saver):
    outage = [ConnectionError()]

    def large(state):
        if outage:
            raise outage.pop()
        return {"log": [interrupt("$5000?")]}

    app = line(small=asks("$5?"), large=large).compile(saver)
    app.invoke({}, ONE)
    with pytest.raises(ConnectionError):
        app.invoke(Command(resume="yes"), ONE)
    with pytest.raises(ValueError, match="pass None"):
        app.invoke(Command(resume="yes"), ONE)
    assert app.invoke(None, ONE)["__interrupt__"][0].value == "$5000?"


def test_no_answer_is_taken_while_one_is_acted_on(saver):
    def pay(state):
        answer = interrupt("a?")
        for again in ("yes", {first.id: "yes"}, {second.id: "yes"}):
            with pytest.raises(ThreadConflictError, match="Another run has"):
                contextless(app.invoke, Command(resume=again), ONE)
        return {"log": [answer]}

    app = line(a=pay).add_node("b", asks("b?")).add_edge(START, "b").compile(saver)
    first, second = app.invoke({}, ONE)["__interrupt__"]
    assert app.invoke(Command(resume={first.id: "a"}), ONE)["__interrupt__"] == [second]
    assert app.invoke(Command(resume="b"), ONE) == {"log": ["a", "b"]}


def contextless(function, *args):
    """As another request would call it."""
    return contextvars.Context().run(function, *args)


def test_an_answer_is_refused_at_a_breakpoint_and_in_the_past(saver):
    app = line(a=asks("ok?")).compile(saver, interrupt_before=["a"])
    app.invoke({}, ONE)
    with pytest.raises(ValueError, match="0 questions"):
        app.invoke(Command(resume="early"), ONE)
    app.invoke(None, ONE)
    waiting = app.get_state(ONE).config
    app.invoke(Command(resume="yes"), waiting)
    with pytest.raises(ValueError, match="0 questions"):
        app.invoke(Command(resume="yes"), waiting)
    app.invoke(None, waiting)
    assert app.invoke(Command(resume="no"), ONE) == {"log": ["no"]}


@pytest.mark.parametrize(
    "mistype", [lambda id: id[:-1], lambda id: id[:8], str.upper, lambda id: f" {id}", UUID]
)
def test_a_mistyped_id_does_not_make_its_dict_the_answer(saver, mistype):
    app = line(a=asks("ok?")).compile(saver)
    [question] = app.invoke({}, ONE)["__interrupt__"]
    with pytest.raises(ValueError, match="No question has the id"):
        app.invoke(Command(resume={mistype(question.id): False}), ONE)
    assert app.invoke(Command(resume={"a": False}), ONE) == {"log": [{"a": False}]}


def test_an_answer_for_a_deleted_thread_is_not_for_its_successor(saver):
    app = line(a=asks("ok?")).compile(saver)
    [old] = app.invoke({}, ONE)["__interrupt__"]
    saver.delete_thread("one")
    app.invoke({}, ONE)
    with pytest.raises(ValueError, match="No question has the id"):
        app.invoke(Command(resume={old.id: "yes"}), ONE)


@modes("invoke", "ainvoke", "stream", "astream")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda ask: ask,
        lambda ask: RunnableLambda(ask).with_timeout(PATIENCE),
        lambda ask: lambda state: RunnableLambda(ask).batch([state])[0],
        lambda ask: {"a": ask, "b": dict} | RunnableLambda(lambda both: both["a"]),
        lambda ask: line(inner=ask).compile(),
    ],
    ids=["plain", "timeout", "batch", "parallel", "subgraph"],
)
def test_a_question_that_has_changed_is_asked_again(mode, wrap, caplog):
    price = [5]
    app = line(a=wrap(lambda s: {"log": [interrupt(price[0])]})).compile(InMemorySaver())
    [cheap] = app.invoke({}, ONE)["__interrupt__"]
    price[0] = 5000
    call(app, mode, Command(resume="yes"), ONE)
    [dear] = app.get_state(ONE).interrupts
    assert dear.value == 5000 and dear.id != cheap.id
    assert "another question than the one that was answered" in caplog.text
    call(app, mode, Command(resume="no"), ONE)
    assert app.get_state(ONE).values == {"log": ["no"]}


def test_an_edit_asks_again_only_if_it_changes_the_question(saver):
    app = in_a_row(Box, lambda s: {"held": interrupt(s["held"]["price"])}, checkpointer=saver)
    app.invoke({"held": {"price": 5}}, ONE)
    app.update_state(ONE, {"held": {"price": 5000}})
    assert app.invoke(Command(resume="yes"), ONE)["__interrupt__"][0].value == 5000
    app.update_state(ONE, {"held": {"price": 5000, "note": "urgent"}})
    assert app.invoke(Command(resume="no"), ONE) == {"held": "no"}


def test_a_question_is_the_same_whatever_ids_its_messages_have_drawn(saver):
    def node(state):
        return {"held": interrupt({"draft": AIMessage("Hi", id=str(uuid4())), "to": {"a", "b"}})}

    app = in_a_row(Box, node, checkpointer=saver)
    app.invoke({}, ONE)
    assert app.invoke(Command(resume="yes"), ONE) == {"held": "yes"}


class Race:
    """In each run, the other one of two comes first."""

    def __init__(self, how):
        self.begun, self.order = [], NAMES[:]
        inner = in_a_row(Box, lambda s: self.begun.append(s["held"]), self.ask_inside)
        self._ask = interrupt if how == "question" else lambda n: inner.invoke({"held": n})["held"]

    def ask_inside(self, state):
        return {"held": interrupt(state["held"])}

    def ask(self, name):
        assert name == self.order[0] or self.asked.wait(PATIENCE)
        try:
            return self._ask(name)
        finally:
            self.asked.set()

    def run(self, app, given):
        self.order.reverse()
        self.asked = threading.Event()
        return run(app.ainvoke(given, ONE))


def gathering(ask):
    async def node(state):
        calls = [RunnableLambda(ask).ainvoke(name) for name in NAMES]
        outputs = await asyncio.gather(*calls, return_exceptions=True)
        for stop in (each for each in outputs if isinstance(each, BaseException)):
            raise stop
        return {"held": outputs}

    return node


def on_own_threads(ask):
    def node(state):
        with ContextThreadPoolExecutor(2) as pool:
            return {"held": [*pool.map(ask, NAMES)]}

    return node


def in_their_batch(ask):
    return lambda state: {"held": TheirLambda(ask).batch(NAMES)}


def through_their_step(ask):
    step = RunnableLambda(lambda name: TheirLambda(ask).invoke(name))
    return lambda state: {"held": step.batch(NAMES)}


@pytest.mark.parametrize("how", ["question", "subgraph"])
@pytest.mark.parametrize("arrange", [gathering, on_own_threads, in_their_batch, through_their_step])
def test_calls_that_lcel_did_not_arrange_each_get_their_own_answer(saver, arrange, how):
    race, asked = Race(how), []
    app = in_a_row(Box, arrange(race.ask), checkpointer=saver)
    result = race.run(app, {"held": None})
    while questions := result.get("__interrupt__"):
        asked += [each.value for each in questions]
        assert len(asked) <= 2
        result = race.run(app, Command(resume={q.id: f"for {q.value}" for q in questions}))
    assert result == {"held": ["for ann", "for bob"]}
    assert sorted(race.begun) == (NAMES if how == "subgraph" else [])


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_subgraph_under_gather_goes_on_though_its_input_has_changed(saver, is_nested):
    clock, race = itertools.count(), Race("question")
    inner = in_a_row(
        Box,
        lambda state: race.begun.append(state["held"][0]),
        lambda state: {"held": interrupt(state["held"][0])},
    )

    async def pay(name):
        if name != race.order[0]:
            await asyncio.to_thread(race.asked.wait, PATIENCE)
        try:
            return (await inner.ainvoke({"held": [name, next(clock)]}))["held"]
        finally:
            race.asked.set()

    async def alone(name):
        return (await asyncio.gather(pay(name)))[0]

    async def node(state):
        calls = map(alone if is_nested else pay, NAMES)
        return {"held": await asyncio.gather(*calls, return_exceptions=True)}

    app = in_a_row(Box, node, checkpointer=saver)
    questions = race.run(app, {})["__interrupt__"]
    result = race.run(app, Command(resume={q.id: f"for {q.value}" for q in questions}))
    assert result == {"held": ["for ann", "for bob"]}
    assert sorted(race.begun) == NAMES


@pytest.mark.parametrize("names", [["bob", "ann"], ["cy", "ann", "bob"]])
def test_a_subgraph_under_gather_keeps_its_thread_in_another_seat(saver, names):
    inner = in_a_row(Box, lambda state: {"held": state["held"] == "cy" or interrupt(state["held"])})

    async def node(state):
        calls = [inner.ainvoke({"held": name}) for name in state["held"]]
        return {"held": await asyncio.gather(*calls, return_exceptions=True)}

    app = in_a_row(Box, node, checkpointer=saver)
    questions = run(app.ainvoke({"held": NAMES}, ONE))["__interrupt__"]
    answers = Command(resume={q.id: q.value for q in questions}, update={"held": names})
    assert run(app.ainvoke(answers, ONE))["held"] == [{"held": n == "cy" or n} for n in names]


def test_like_tasks_that_are_started_apart_never_get_each_others_subgraph(saver):
    clock, race = itertools.count(), Race("question")
    inner = in_a_row(Box, lambda state: {"held": interrupt(state["held"][0])})

    async def pay(name):
        if name != race.order[0]:
            await asyncio.to_thread(race.asked.wait, PATIENCE)
        await started.wait()
        try:
            got.append((name, (await inner.ainvoke({"held": [name, next(clock)]}))["held"]))
        finally:
            race.asked.set()

    async def node(state):
        nonlocal started
        started, tasks = asyncio.Event(), []
        for name in NAMES:
            tasks.append(asyncio.create_task(pay(name)))
            await asyncio.sleep(0)
        started.set()
        await asyncio.gather(*tasks, return_exceptions=True)

    app, started, got = in_a_row(Box, node, checkpointer=saver), None, []
    questions = race.run(app, {})["__interrupt__"]
    race.run(app, Command(resume={q.id: f"for {q.value}" for q in questions}))
    assert got == [("ann", "for ann")]


def test_a_task_factory_of_ones_own_is_used_and_left_in_place():
    clock, made = itertools.count(), []
    inner = in_a_row(Box, lambda state: {"held": interrupt("Go?")})

    def factory(loop, coroutine, **options):
        made.append(coroutine.__name__)
        return asyncio.Task(coroutine, loop=loop, **options)

    async def pay():
        return await inner.ainvoke({"held": next(clock)})

    async def node(state):
        return (await asyncio.gather(pay()))[0]

    async def main():
        asyncio.get_running_loop().set_task_factory(factory)
        await app.ainvoke({}, ONE)
        output = await app.ainvoke(Command(resume="yes"), ONE)
        return output, asyncio.get_running_loop().get_task_factory()

    app = in_a_row(Box, node, checkpointer=InMemorySaver())
    assert run(main()) == ({"held": "yes"}, factory)
    assert made.count("pay") == 2


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Eager tasks came with Python 3.12")
def test_an_eager_task_factory_is_not_hidden():
    async def node(state):
        return {"held": asyncio.get_running_loop().get_task_factory() is factory}

    async def main():
        asyncio.get_running_loop().set_task_factory(factory)
        return await in_a_row(Box, node, checkpointer=InMemorySaver()).ainvoke({}, ONE)

    factory = asyncio.create_eager_task_factory(asyncio.Task)
    assert run(main()) == {"held": True}


def test_two_like_questions_under_gather_are_refused():
    app = in_a_row(Box, gathering(lambda _: interrupt("Sure?")), checkpointer=InMemorySaver())
    with pytest.raises(RuntimeError, match="abatch"):
        run(app.ainvoke({"held": None}, ONE))


def test_like_subgraph_calls_under_gather_are_fine_if_nothing_pauses():
    inner = line(a=says("a")).compile()
    node = gathering(lambda _: inner.invoke({})["log"])
    app = in_a_row(Box, node, checkpointer=InMemorySaver())
    assert run(app.ainvoke({"held": None}, ONE)) == {"held": [["a"], ["a"]]}


def remembering_race():
    race, inner = Race("question"), in_a_row(State, lambda s: None, checkpointer=True)
    race._ask = lambda name: inner.invoke({"log": [name]})["log"]
    return race


def test_remembering_subgraphs_in_a_batch_keep_their_own_memories(saver):
    race = remembering_race()
    app = in_a_row(
        Box, lambda s: {"held": RunnableLambda(race.ask).batch(NAMES)}, checkpointer=saver
    )
    race.run(app, {})
    assert race.run(app, {}) == {"held": [["ann", "ann"], ["bob", "bob"]]}


@pytest.mark.parametrize("arrange", [gathering, on_own_threads])
def test_remembering_subgraphs_that_only_time_tells_apart_are_refused(arrange):
    race = remembering_race()
    with pytest.raises(RuntimeError, match="order in time"):
        race.run(in_a_row(Box, arrange(race.ask), checkpointer=InMemorySaver()), {})


@pytest.mark.parametrize("how", ["question", "subgraph"])
def test_a_pause_that_gather_catches_still_pauses(saver, how):
    race = Race(how)

    async def node(state):
        calls = [RunnableLambda(race.ask).ainvoke(name) for name in NAMES]
        return {"held": await asyncio.gather(*calls, return_exceptions=True)}

    app = in_a_row(Box, node, checkpointer=saver)
    questions = race.run(app, {"held": None})["__interrupt__"]
    output = race.run(app, Command(resume={each.id: each.value for each in questions}))
    assert output == {"held": NAMES}


def test_a_pause_in_an_async_batch_lets_the_other_subgraph_finish(saver):
    asked, log = asyncio.Event(), []

    async def work(state):
        if state["held"] == "ask":
            asked.set()
            return {"held": interrupt("?")}
        log.append("debit")
        await asked.wait()
        for _ in range(5000):  # Turns of the loop, as any I/O would take.
            await asyncio.sleep(0)
        log.append("credit")
        return None

    inner = in_a_row(Box, work)

    async def node(state):
        await inner.abatch([{"held": "pay"}, {"held": "ask"}])

    async def main():
        await app.ainvoke({}, ONE)
        await app.ainvoke(Command(resume="yes"), ONE)

    app = in_a_row(Box, node, checkpointer=saver)
    run(main())
    assert log == ["debit", "credit"]


def test_a_new_question_does_not_get_the_answer_of_the_one_whose_turn_it_takes(saver):
    is_large = []

    def confirm(text):
        return interrupt(text)

    def node(state):
        large = confirm("$5000?") if is_large else None
        return {"log": [large, confirm("$5?")]}

    app = line(a=node).compile(saver)
    app.invoke({}, ONE)
    is_large.append(True)
    assert app.invoke(Command(resume="yes"), ONE)["__interrupt__"][0].value == "$5000?"

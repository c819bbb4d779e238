"""One exception object, raised in several calls."""

import asyncio
import json
import pickle
from traceback import walk_tb

import pytest
from pydantic import TypeAdapter, ValidationError

from lcel import RunnableLambda, RunnableParallel
from lcel.concurrency.links import causes
from tests.support import call, modes, run


def raising(error):
    def fail(user):
        raise error

    return RunnableLambda(fail)


@RunnableLambda
def refuse(user):
    raise ValueError(user)


def error_of(step, user, mode="invoke"):
    with pytest.raises(Exception) as caught:
        call(step, mode, [user] if "batch" in mode else user)
    return caught.value


def users_on(error):
    """Those in the errors on its chain, and in the frames of its traceback."""
    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    inputs = {frame.f_locals["user"] for frame in frames if frame.f_code.co_name == "fail"}
    return inputs | {user for each in causes(error) for user in each.args}


@modes()
@pytest.mark.parametrize(
    "build",
    [
        lambda shared: shared.with_fallbacks([refuse]),
        lambda shared: refuse.with_fallbacks([shared, refuse]),
        lambda shared: shared.with_fallbacks([refuse]).with_retry(wait_exponential_jitter=False),
        lambda shared: RunnableParallel(a=shared.with_fallbacks([refuse])) | len,
    ],
)
def test_a_shared_error_has_only_the_errors_and_frames_of_this_call(build, mode):
    step = build(raising(ConnectionError()))
    for user in ("ada", "bob", "cy"):
        assert users_on(error_of(step, user, mode)) == {user}


@modes()
def test_a_plain_call_does_not_show_what_a_fallback_linked_earlier(mode):
    shared = raising(ConnectionError())
    shared.with_fallbacks([refuse]).as_result().invoke("ada")
    assert error_of(shared, "bob", mode).__context__ is None


def test_the_error_that_an_earlier_call_was_handling_is_gone():
    shared = ConnectionError()

    def fail(user):
        if user == "ada":
            try:
                raise KeyError(user)
            except KeyError:
                raise shared  # noqa: B904
        raise shared

    assert [users_on(error_of(RunnableLambda(fail), u)) for u in ("ada", "bob")] == [
        {"ada"},
        {"bob"},
    ]


def test_a_call_that_ends_after_an_overlapping_one_has_its_own_errors():
    async def main():
        waiting, go = asyncio.Event(), asyncio.Event()

        async def second(user):
            if user == "ada":
                waiting.set()
                await go.wait()
            raise ValueError(user)

        step = raising(ConnectionError()).with_fallbacks([RunnableLambda(second)])
        ada = asyncio.create_task(step.ainvoke("ada"))
        await waiting.wait()
        await asyncio.gather(step.ainvoke("bob"), return_exceptions=True)
        go.set()
        [error] = await asyncio.gather(ada, return_exceptions=True)
        return [user for each in causes(error) for user in each.args]

    assert run(main()) == ["ada"]


def test_the_error_of_a_shared_future_has_the_note_and_the_links_of_this_call():
    async def main():
        future = asyncio.get_running_loop().create_future()
        future.set_exception(KeyError())

        async def token(_):
            return await future

        first = RunnableLambda(str) | RunnableLambda(token).with_fallbacks([refuse])
        await asyncio.gather(first.ainvoke("ada"), return_exceptions=True)
        second = RunnableLambda(str) | str | token
        return await asyncio.gather(second.ainvoke("bob"), return_exceptions=True)

    [error] = run(main())
    assert (error.__notes__, error.__context__) == (["Raised in step 3 (token)"], None)


def test_an_error_that_a_step_catches_and_raises_keeps_its_links_and_its_origin():
    def relay(user):
        try:
            raising(OSError()).with_fallbacks([refuse]).invoke(user)
        except OSError as error:
            raise error

    error = error_of(RunnableLambda(relay) | len, "ada")
    assert error.__context__.args == ("ada",)
    assert "fail" in [frame.f_code.co_name for frame, _ in walk_tb(error.__traceback__)]


def test_a_linked_error_still_pickles_and_dumps():
    error = error_of(refuse.with_fallbacks([refuse]) | len, "ada")
    assert pickle.loads(pickle.dumps(error)).__notes__ == error.__notes__
    assert "Raised in" in json.dumps(vars(error))


@modes("batch", "abatch")
def test_a_shared_error_that_a_batch_returns_has_nothing_of_an_earlier_batch(mode):
    shared = raising(ConnectionError())
    call(shared.with_fallbacks([refuse]), mode, ["ada"], return_exceptions=True)
    [error] = call(shared, mode, ["bob"], return_exceptions=True)
    assert users_on(error) == {"bob"} and not getattr(error, "__notes__", None)


def users_in_chain(error):
    return {user for each in causes(error) for user in each.args}


@modes()
def test_an_error_that_a_caller_holds_gains_nothing_from_a_later_call(mode):
    step = raising(ConnectionError()).with_fallbacks([refuse])
    ada, bob, cy = (error_of(step, user, mode) for user in ("ada", "bob", "cy"))
    assert users_in_chain(ada) <= {"ada"}
    assert [users_in_chain(bob), users_in_chain(cy)] == [{"bob"}, {"cy"}]


def test_calls_that_wait_for_one_future_each_get_their_own_errors():
    async def main():
        future, everyone = asyncio.get_running_loop().create_future(), asyncio.Barrier(3)
        future.set_exception(ConnectionError())

        async def token(_):
            return await future

        async def second(user):
            await everyone.wait()
            raise ValueError(user)

        step = RunnableLambda(token).with_fallbacks([RunnableLambda(second)])
        return await step.abatch(["ada", "bob", "cy"], return_exceptions=True)

    assert [*map(users_in_chain, run(main()))] == [{"ada"}, {"bob"}, {"cy"}]


class OutageError(Exception):
    __slots__ = ("status",)

    def __init__(self, *, status):
        super().__init__(f"Status {status}")
        self.status, self.headers = status, {"retry-after": "1"}


def invalid():
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(int).validate_python("x")
    return caught.value


@pytest.mark.parametrize(
    "shared",
    [
        OutageError(status=503),
        FileNotFoundError(2, "No such file", "a.txt"),
        json.JSONDecodeError("Bad", "{", 1),
        ExceptionGroup("Several", [KeyError(1)]),
        invalid(),
    ],
)
def test_the_copy_of_a_shared_error_is_like_it(shared):
    step = raising(shared).with_fallbacks([refuse])
    _, twin = error_of(step, "ada"), error_of(step, "bob")
    assert twin is not shared and (type(twin), str(twin)) == (type(shared), str(shared))
    for name in ("status", "headers", "errno", "pos", "exceptions"):
        assert getattr(twin, name, None) == getattr(shared, name, None)

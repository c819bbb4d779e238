"""A handler that has begun finishes."""

import asyncio
from contextvars import ContextVar

import anyio
import pytest

from lcel import AsyncCallbackHandler, RunnableLambda, aadd
from tests.support import call, modes, run


async def same(value):
    return value


def started(step, mode, config):
    if mode == "astream":
        return aadd(step.astream("x", config))
    return getattr(step, mode)(["x"] if mode == "abatch" else "x", config)


@modes("ainvoke", "abatch", "astream")
@pytest.mark.parametrize("event", ["on_chain_start", "on_chain_end"])
@pytest.mark.parametrize("how", ["task", "anyio"])
def test_a_cancellation_waits_for_a_handler_that_has_begun(mode, event, how):
    ledger = []

    async def main():
        async def write(self, *args, **kwargs):
            scope.cancel() if how == "anyio" else task.cancel()
            for _ in range(50):  # Turns of the loop, as a database would take.
                await asyncio.sleep(0)
            ledger.append("written")

        async def request():
            handler = type("Bill", (AsyncCallbackHandler,), {event: write})()
            with scope:
                await started(RunnableLambda(same), mode, {"callbacks": [handler]})
                ledger.append("not cancelled")

        scope = anyio.CancelScope()
        task = asyncio.create_task(request())
        await asyncio.wait([task])

    run(main())
    assert ledger == ["written"]


@modes("ainvoke", "astream")
def test_an_async_handler_sets_and_resets_a_variable_in_the_runs_own_context(mode):
    span = ContextVar("span")

    class Tracer(AsyncCallbackHandler):
        raise_error = True

        async def on_chain_start(self, *args, **kwargs):
            await asyncio.sleep(0)
            self.token = span.set("open")

        async def on_chain_end(self, *args, **kwargs):
            span.reset(self.token)

    step = RunnableLambda(lambda _: span.get())
    assert "".join(call(step, mode, "x", {"callbacks": [Tracer()]})) == "open"

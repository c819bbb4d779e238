"""A subgraph under `gather` finishes, and is not run again, when a call beside it pauses."""

import asyncio

import pytest

from lcel.graph import Command, interrupt
from lcel.graph.engine.stragglers import Stragglers
from tests.graph.support import ONE, Box, in_a_row
from tests.support import run

asking = in_a_row(Box, lambda state: {"held": interrupt("Sure?")})


class Shop:
    """It pays twice in a row beside a question. The bank replies only once the node has paused."""

    def __init__(self, saver, monkeypatch):
        self.paid, self.is_awaited, self.reply = [], asyncio.Event(), asyncio.Event()
        self.payment = in_a_row(Box, self.pay)
        self.app = in_a_row(Box, self.node, checkpointer=saver)
        finished = Stragglers.finished

        def noting(stragglers):
            self.is_awaited.set()
            return finished(stragglers)

        monkeypatch.setattr(Stragglers, "finished", noting)

    async def pay(self, state):
        self.paid.append(state["held"])
        await self.reply.wait()

    async def pay_both(self):
        for name in ("ann", "bob"):
            await self.payment.ainvoke({"held": name})

    async def node(self, state):
        _, answer = await asyncio.gather(self.pay_both(), asking.ainvoke({}))
        return answer

    async def at_the_pause(self):
        call = asyncio.create_task(self.app.ainvoke({}, ONE))
        await self.is_awaited.wait()
        return call


def test_each_payment_is_made_once(saver, monkeypatch):
    async def main():
        shop = Shop(saver, monkeypatch)
        call = await shop.at_the_pause()
        shop.reply.set()
        assert (await call)["__interrupt__"][0].value == "Sure?"
        assert shop.paid == ["ann", "bob"]
        assert await shop.app.ainvoke(Command(resume="yes"), ONE) == {"held": "yes"}
        assert shop.paid == ["ann", "bob"]

    run(main())


def test_the_wait_can_be_cancelled(saver, monkeypatch):
    async def main():
        shop = Shop(saver, monkeypatch)
        call = await shop.at_the_pause()
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        shop.reply.set()
        assert (await shop.app.aget_state(ONE)).next == ("step0",)

    run(main())

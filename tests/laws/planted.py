"""Steps that each have one fault, of the kinds that people write into a wrapper."""

import asyncio
import threading
from contextlib import suppress
from contextvars import Context
from itertools import repeat
from uuid import uuid4

from lcel import Runnable, RunnableLambda, ensure_config, get_config_list

INPUTS = ["ab", "c", "bad"]
FAULTY = []


def shout(text):
    if text == "bad":
        raise KeyError(text)
    return text.upper()


class Lawful(Runnable):
    step = RunnableLambda(shout)

    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(input, config)

    def __repr__(self):
        return f"{type(self).__name__}()"


class LawfulStreams(Lawful):
    async def ainvoke(self, input, config=None, **kwargs):
        return await self.step.ainvoke(input, config)

    def stream(self, input, config=None, **kwargs):
        yield from self.step.stream(input, config)

    async def astream(self, input, config=None, **kwargs):
        async for chunk in self.step.astream(input, config):
            yield chunk


class Faulty(Lawful):
    def __init_subclass__(cls):
        super().__init_subclass__()
        FAULTY.append(cls)


class DropsItsConfigOnAThread(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        return await asyncio.get_running_loop().run_in_executor(None, self.step.invoke, input)


class DropsItsConfigInAStream(Faulty):
    def stream(self, input, config=None, **kwargs):
        yield from Context().run(self.step.stream, input)


class DropsTags(Faulty):
    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(input, {**(config or {}), "tags": []})


class ReplacesMetadata(Faulty):
    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(input, {**(config or {}), "metadata": {"mine": 1}})


class DropsConfigurable(Faulty):
    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(input, {**(config or {}), "configurable": {}})


class ChangesItsConfig(Faulty):
    def invoke(self, input, config=None, **kwargs):
        (config or {}).setdefault("tags", []).append("mine")
        return self.step.invoke(input, config)


class SharesTheFirstConfig(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        first = config[0] if isinstance(config, list) and config else config
        return self.step.batch(inputs, first, **kwargs)


class ReusesTheRunId(Faulty):
    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(RunnableLambda(str).invoke(input, config), config)


class StartsEarly(Faulty):
    def stream(self, input, config=None, **kwargs):
        return iter(list(self.step.stream(input, config)))


class ReadsItsInputEarly(Faulty):
    def transform(self, input, config=None, **kwargs):
        return self.step.transform(iter(list(input)), config)


class SwallowsACancellation(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0)
        return await self.step.ainvoke(input, config)


class SwallowsAnInterrupt(Faulty):
    def invoke(self, input, config=None, **kwargs):
        try:
            return self.step.invoke(input, config)
        except KeyboardInterrupt:
            return ""


class SwallowsAnErrorInAStream(Faulty):
    def stream(self, input, config=None, **kwargs):
        with suppress(KeyError):
            yield from self.step.stream(input, config)


class LeavesATask(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        vars(self)["task"] = asyncio.create_task(asyncio.Event().wait())
        return await self.step.ainvoke(input, config)


class LeavesATaskWhenCancelled(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        watchdog = asyncio.create_task(asyncio.Event().wait())
        try:
            output = await self.step.ainvoke(input, config)
        except Exception:
            watchdog.cancel()
            raise
        watchdog.cancel()
        return output


class LeavesAThread(Faulty):
    released = threading.Event()

    def stream(self, input, config=None, **kwargs):
        threading.Thread(target=self.released.wait, daemon=True).start()
        yield from self.step.stream(input, config)


class LeavesARunOpen(Faulty):
    def invoke(self, input, config=None, **kwargs):
        given = ensure_config(config)
        for handler in getattr(given["callbacks"], "handlers", given["callbacks"]) or ():
            about = {key: given[key] for key in ("tags", "metadata")}
            handler.on_chain_start({}, input, run_id=uuid4(), parent_run_id=None, name="", **about)
        return self.step.invoke(input, config)


class IgnoresReturnExceptions(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        return self.step.batch(inputs, config)


class SortsItsBatch(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        return self.step.batch(sorted(inputs), config, **kwargs)


class ForgetsInAsync(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        return input


class DropsKeywordsInAStream(Faulty):
    def invoke(self, input, config=None, **kwargs):
        return self.step.invoke(input, config, **kwargs)

    def stream(self, input, config=None, **kwargs):
        yield from self.step.stream(input, config)


class LosesHandlersOnAThread(Faulty):
    async def ainvoke(self, input, config=None, **kwargs):
        return await asyncio.get_running_loop().run_in_executor(None, self.step.invoke, input)


class NumbersOutputsAsTheyFinish(Faulty):
    def batch_as_completed(self, inputs, config=None, **kwargs):
        pairs = super().batch_as_completed(inputs, config, **kwargs)
        yield from enumerate(output for _, output in pairs)


class CountsFromOne(Faulty):
    def batch_as_completed(self, inputs, config=None, **kwargs):
        for index, output in super().batch_as_completed(inputs, config, **kwargs):
            yield index + 1, output


class IgnoresMaxConcurrency(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        configs = [{**c, "max_concurrency": None} for c in get_config_list(config, len(inputs))]
        return self.step.batch(inputs, configs, **kwargs)


class TakesOnePage(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        return self.step.batch(inputs, config, **kwargs)[:16]


class FailsOnAnEmptyBatch(Faulty):
    def batch(self, inputs, config=None, **kwargs):
        max(inputs)
        return self.step.batch(inputs, config, **kwargs)


class KeepsItsStream(Faulty):
    def stream(self, input, config=None, **kwargs):
        vars(self).setdefault("kept", []).append(chunks := self.step.stream(input, config))
        yield from iter(chunks.__next__, None)


class NeverEndsItsStream(Faulty):
    def stream(self, input, config=None, **kwargs):
        yield from self.step.stream(input, config)
        yield from repeat("")

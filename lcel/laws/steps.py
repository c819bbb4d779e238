"""The small steps that generated pipelines are made of.

Most go from text to text, so that they fit together in any order, and each leaves its own trace
on the text, so that a wrong order shows. All report to the current `Probe`.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

from returns.result import Result

from lcel import (
    BaseCallbackHandler,
    ConfigurableField,
    RouterInput,
    Runnable,
    RunnableConfig,
    RunnableGenerator,
    RunnableParallel,
    RunnablePassthrough,
    RunnableSerializable,
    ensure_config,
)
from lcel.combinators.configurable import RunnableConfigurableAlternatives
from lcel.laws.probe import aworking, probe, working

_SWAP: Final = str.maketrans("ab", "ba")


def _refuse(letter: str, text: str) -> str:
    if letter and letter in text:
        raise probe().blame(KeyError(text) if letter == "a" else ValueError(text))
    return text


def _signature(config: RunnableConfig) -> str:
    user = config["configurable"].get("user", "")
    key = config["metadata"].get("key", "")
    return f"<{user}{key}{''.join(sorted(set(config['tags'])))}>"


# Functions.


def mark(text: str, suffix: str = "!") -> str:
    with working("mark"):
        return text + suffix


async def amark(text: str, suffix: str = "!") -> str:
    async with aworking("amark"):
        return text + suffix


def flip(text: str, suffix: str = "") -> str:
    with working("flip"):
        return text[::-1] + suffix


def sign(text: str, config: RunnableConfig, suffix: str = "") -> str:
    with working("sign", config):
        return text + _signature(config) + suffix


async def asign(text: str, config: RunnableConfig, suffix: str = "") -> str:
    async with aworking("asign", config):
        return text + _signature(config) + suffix


def refuse_a(text: str, suffix: str = "") -> str:
    """Raise `KeyError` for text with an "a"."""
    with working("refuse_a"):
        return _refuse("a", text) + suffix


async def arefuse_a(text: str, suffix: str = "") -> str:
    async with aworking("arefuse_a"):
        return _refuse("a", text) + suffix


def refuse_b(text: str, suffix: str = "") -> str:
    """Raise `ValueError` for text with a "b"."""
    with working("refuse_b"):
        return _refuse("b", text) + suffix


def delegate(text: str, suffix: str = "") -> Runnable[str, str]:
    with working("delegate"):
        return RunnableGenerator(spell, aspell)


# Generators.


def echo(text: str, suffix: str = "") -> Iterator[str]:
    with working("echo") as watcher:
        yield text
        watcher.reach("echo")
        yield text[-1] + suffix


async def aecho(text: str, suffix: str = "") -> AsyncIterator[str]:
    async with aworking("aecho") as watcher:
        yield text
        await watcher.areach("aecho")
        yield text[-1] + suffix


def spell(chunks: Iterator[str], suffix: str = "") -> Iterator[str]:
    """Yield each letter as a chunk."""
    with working("spell") as watcher:
        for chunk in chunks:
            watcher.reach("spell")
            yield from chunk
        yield from suffix


async def aspell(chunks: AsyncIterator[str], suffix: str = "") -> AsyncIterator[str]:
    async with aworking("aspell") as watcher:
        async for chunk in chunks:
            await watcher.areach("aspell")
            for letter in chunk:
                yield letter
        for letter in suffix:
            yield letter


def swap(chunks: Iterator[str], config: RunnableConfig, suffix: str = "") -> Iterator[str]:
    """Swap "a" and "b" in each chunk."""
    with working("swap", config) as watcher:
        for chunk in chunks:
            watcher.configs.append((config, ensure_config()))
            watcher.reach("swap")
            yield chunk.translate(_SWAP)


async def aswap(
    chunks: AsyncIterator[str], config: RunnableConfig, suffix: str = ""
) -> AsyncIterator[str]:
    async with aworking("aswap", config) as watcher:
        async for chunk in chunks:
            watcher.configs.append((config, ensure_config()))
            await watcher.areach("aswap")
            yield chunk.translate(_SWAP)


def spell_until_a(chunks: Iterator[str], suffix: str = "") -> Iterator[str]:
    """`spell`, but raise `KeyError` in place of an "a"."""
    with working("spell_until_a"):
        for chunk in chunks:
            for letter in chunk:
                yield _refuse("a", letter)


async def aspell_until_a(chunks: AsyncIterator[str], suffix: str = "") -> AsyncIterator[str]:
    async with aworking("aspell_until_a"):
        async for chunk in chunks:
            for letter in chunk:
                yield _refuse("a", letter)


def rescue(chunks: Iterator[str]) -> Iterator[str]:
    """Ignore the input."""
    yield "rescued"


# Subclasses.


class Append(RunnableSerializable[str, str]):
    """A subclass that defines only `invoke`. It fails on the letter that it `refuses`."""

    ending: str = "?"
    refuses: str = ""

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        with working("Append", ensure_config(config)):
            return _refuse(self.refuses, input) + self.ending + str(kwargs.get("suffix", ""))

    def ending_in(self, ending: str) -> Append:
        return Append(ending=ending, refuses=self.refuses)


class Bulk(Append):
    """A subclass that wants all inputs of a batch in one call."""

    def batch(self, inputs: Sequence[str], *args: Any, **kwargs: Any) -> list[Any]:
        with working(f"Bulk of {len(inputs)}"):
            return [*super().batch(inputs, *args, **kwargs)]

    async def abatch(self, inputs: Sequence[str], *args: Any, **kwargs: Any) -> list[Any]:
        async with aworking(f"Bulk of {len(inputs)}"):
            return [*await super().abatch(inputs, *args, **kwargs)]


class Flaky(Runnable[str, str]):
    """Raises `KeyError` on its first `failures` calls with each input, and then gives it back."""

    def __init__(self, failures: Mapping[str, int]) -> None:
        self.failures = failures
        self.calls: list[str] = []

    def invoke(self, input: str, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        self.calls.append(input)
        if (number := self.calls.count(input)) <= self.failures[input]:
            raise KeyError(input, number)
        return input


# Glue, into other types and back to text.


def same(text: str, suffix: str = "") -> str:
    return text + suffix


def has_a(text: str) -> bool:
    return "a" in text


def is_long(text: str) -> bool:
    return len(text) > 2


def halve(text: str, suffix: str = "") -> list[str]:
    middle = len(text) // 2
    return [half for half in (text[:middle], text[middle:] + suffix) if half]


def concat(parts: Iterable[str]) -> str:
    return "".join(parts)


def route(text: str, suffix: str = "") -> RouterInput:
    return {"key": "left" if "a" in text else "right", "input": text + suffix}


def as_row(text: str, suffix: str = "") -> dict[str, str]:
    return {"left": text + suffix}


def as_text(row: Mapping[str, object]) -> str:
    return "".join(str(row[key]) for key in sorted(row))


def name_of(error: Exception) -> str:
    return type(error).__name__


def explain(result: Result[str, Exception]) -> str:
    return result.value_or(None) or type(result.failure()).__name__[0]


# Wrappers. They have names, so that a counterexample can show them.


def piped(step: Runnable) -> Runnable:
    return RunnablePassthrough() | step | RunnablePassthrough()


def tagged(step: Runnable) -> Runnable:
    return step.with_config(tags=["r"])


def retried_thrice(step: Runnable) -> Runnable:
    return step.with_retry(wait_exponential_jitter=False)


def tried_twice(step: Runnable) -> Runnable:
    return step.with_fallbacks([step])


def rate_limited(step: Runnable) -> Runnable:
    return step.with_rate_limit(1e9)


def in_a_row(step: Runnable) -> Runnable:
    return RunnableParallel(k=step).pick("k")


def among_alternatives(step: Runnable) -> Runnable:
    return RunnableConfigurableAlternatives(
        which=ConfigurableField("which"), default=step, alternatives={"other": step}
    )


WRAPPERS: Final = (
    piped,
    tagged,
    retried_thrice,
    tried_twice,
    rate_limited,
    in_a_row,
    among_alternatives,
)


# Handlers, for configs.


class _Deaf(BaseCallbackHandler):
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


HANDLER_1: Final = _Deaf("HANDLER_1")
HANDLER_2: Final = _Deaf("HANDLER_2")
HANDLER_3: Final = _Deaf("HANDLER_3")

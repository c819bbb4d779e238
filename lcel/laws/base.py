"""A law is a value: a name, a one-line statement, and a function that tests one case of it."""

from __future__ import annotations

import ast
import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from inspect import isasyncgenfunction, iscoroutine, isgeneratorfunction
from pprint import pformat
from types import ModuleType
from typing import Any, Final, TypeAlias

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import Flaky, HypothesisException

from lcel.base.signatures import signature
from lcel.core.shapes import source
from lcel.runtime.functions import takes

Strategy: TypeAlias = st.SearchStrategy[Any]


class LawBroken(AssertionError):
    """A law does not hold. `code` is a script that breaks it again."""

    def __init__(self, law: Law, case: Mapping[str, object], cause: Exception) -> None:
        self.law: Law = law
        self.case: Mapping[str, object] = case
        self.code: str = _script(law, case)
        why = str(cause) if type(cause) is AssertionError else repr(cause)
        super().__init__(f"{law.name} is broken: {law.statement}\n{why}\n\n{self.code}")


class Law:
    """Call it to test one case, or `check` it on generated cases. Both raise `LawBroken`."""

    __slots__ = ("given", "holds", "name", "statement")

    def __init__(self, holds: Callable[..., object], given: Mapping[str, Strategy]) -> None:
        if isgeneratorfunction(holds) or isasyncgenfunction(holds):
            raise TypeError(f"{holds.__name__} yields, so it would never run. Use assert in it.")
        if not takes(holds, 0, **given):
            raise TypeError(
                f"{holds.__name__}{signature(holds)} got strategies for {list(given)}. "
                "Give @law one for each argument, by its name."
            )
        self.holds: Callable[..., object] = holds
        self.given: Mapping[str, Strategy] = _strategies(given)
        self.name: str = holds.__name__
        self.statement: str = (holds.__doc__ or "").partition("\n")[0]

    def __repr__(self) -> str:
        return f"<Law {self.name}: {self.statement}>"

    def __call__(self, **case: object) -> None:
        # pytest leaves such a frame out of a traceback.
        __tracebackhide__ = True
        if case.keys() != self.given.keys():
            raise TypeError(f"{self.name} takes {list(self.given)}, but got {list(case)}.")
        try:
            verdict = self.holds(**case)
            if iscoroutine(verdict):
                verdict = asyncio.run(verdict)
            require(verdict is None or verdict, f"The law gave {verdict!r}.")
        except HypothesisException:  # As from `assume`, which rejects a case and breaks no law.
            raise
        except Exception as error:
            raise LawBroken(self, case, error) from error

    def check(self, *, examples: int = 100, seed: int | None = 0, **given: Strategy) -> None:
        """Test up to `examples` cases, and shrink one that fails. With no `seed` they vary.

        A keyword replaces the law's own strategy for that argument.
        """
        __tracebackhide__ = True
        cases = st.fixed_dictionaries({**self.given, **_strategies(given)})
        search(cases, lambda case: self(**case), examples, seed)


def _strategies(given: Mapping[str, Strategy]) -> Mapping[str, Strategy]:
    for name, each in given.items():
        if not isinstance(each, st.SearchStrategy):
            raise TypeError(
                f"Got {name}={each!r}, but it must be a Hypothesis strategy, such as st.text(), "
                "st.sampled_from([1, 9]) or st.just(step)."
            )
    return given


def search(
    cases: Strategy, test: Callable[[Any], None], examples: int, seed: int | None = 0
) -> None:
    """Raise the `LawBroken` of the smallest case that Hypothesis finds, if it finds one."""
    __tracebackhide__ = True
    broken: list[LawBroken] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(SETTINGS, max_examples=examples)
    @hypothesis.given(cases)
    def each(case: object) -> None:
        try:
            test(case)
        except LawBroken as error:
            broken[:] = [error]
            raise

    try:
        each()
    except Flaky:  # A race breaks a law even if it does not do so twice.
        if not broken:
            raise
    if broken:
        raise broken[0]


SETTINGS: Final = hypothesis.settings(
    database=None,
    deadline=None,
    derandomize=False,
    phases=(Phase.generate, Phase.shrink),
    print_blob=False,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


def law(**given: Strategy) -> Callable[[Callable[..., object]], Law]:
    """Make a function a `Law`, with a strategy for each argument and its docstring as statement.

    It may be async. It is broken if it raises, or returns something false other than `None`.

    >>> @law(x=st.integers(0, 9))
    ... def all_are_small(x):
    ...     '''`x` < 5.'''
    ...     return x < 5
    >>> try:
    ...     all_are_small.check()
    ... except LawBroken as broken:
    ...     print(broken.case)
    {'x': 5}
    """
    return lambda holds: Law(holds, given)


def laws_in(*modules: ModuleType) -> tuple[Law, ...]:
    """The laws that `modules` define, in order."""
    return tuple(
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Law) and value.holds.__module__ == module.__name__
    )


# A law uses these two in place of `assert`, which `python -O` would remove.


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise AssertionError(otherwise)


def agree(left: object, right: object, where: str = "") -> None:
    if not alike(left, right):
        message = f"{left!r} != {right!r}"
        if where:
            message = f"{where}: {message}"
        if " at 0x" in repr(left) and " at 0x" in repr(right):  # They print as mere addresses.
            message += "\nGive that class an __eq__ or a __repr__, or pipe the step into vars."
        raise AssertionError(message)


def alike(left: object, right: object) -> bool:
    """Equal, or printed the same: `==` cannot tell about a NaN, an exception or an array."""
    with suppress(ValueError):  # An array of truths is neither true nor false.
        if left == right:
            return True
    return pformat(left) == pformat(right)


# Counterexamples as code.

_VOCABULARY: Final = (
    "lcel",
    "lcel.combinators.configurable",
    "lcel.combinators.results",
    "lcel.laws.probe",
    "lcel.laws.steps",
)
"""Where the names in a counterexample come from, besides the law's own module."""


def _script(law: Law, case: Mapping[str, object]) -> str:
    arguments = "".join(f"    {_argument(name, value)}\n" for name, value in case.items())
    call = f"{law.name}(\n{arguments})\n"
    return "".join(_imports(call, (*_VOCABULARY, law.holds.__module__))) + "\n" + call


def _argument(name: str, value: object) -> str:
    """A value that does not print as code, such as a lambda, is left for the reader to define."""
    try:
        ast.parse(code := source(value), mode="eval")
    except SyntaxError:
        return f"{name}={name},  # {' '.join(code.split())}"
    return f"{name}={code},"


def evaluated(code: str) -> Any:
    """The value of an expression in the words of a counterexample."""
    names: dict[str, Any] = {}
    exec("".join(_imports(code, _VOCABULARY)), names)
    return eval(code, names)


def _imports(code: str, modules: tuple[str, ...]) -> Iterator[str]:
    # Leave out strings and undefined arguments. Then take each word but attributes and keywords.
    unquoted = re.sub(r"""(["']).*?\1|\w+,  # .*""", "", code)
    wanted = set(re.findall(r"(?<![\w.])[A-Za-z]\w*(?![\w=])", unquoted))
    for module in modules:
        names = sorted(name for name in wanted if hasattr(import_module(module), name))
        wanted.difference_update(names)
        if names:
            yield f"from {module} import {', '.join(names)}\n"

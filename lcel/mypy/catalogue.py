"""All the rules, by name."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import NamedTuple

from lcel.mypy import rules


class Rule(NamedTuple):
    """A rule, as its file in `rules/` states it."""

    name: str
    module: ModuleType

    @property
    def page(self) -> str:
        """What goes wrong and why, then a program that is `Bad:` and one that is `Good:`."""
        return self.module.__doc__ or ""

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]


def _load(file: str) -> Rule:
    return Rule(file.replace("_", "-"), import_module(f"{rules.__name__}.{file}"))


RULES = {rule.name: rule for rule in (_load(file.name) for file in iter_modules(rules.__path__))}

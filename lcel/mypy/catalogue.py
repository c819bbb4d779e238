"""All the rules, by name.

A rule's file may define `check(graph)`, for each graph, and `check_code(trace, node)`, for each
statement and expression. The walk over a pipeline blames its steps under a rule's name.
"""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import NamedTuple

from mypy.nodes import Node

from lcel.mypy import rules
from lcel.mypy.facts.records import Graph, Problem
from lcel.mypy.values.trace import Trace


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

    @property
    def raises(self) -> tuple[str, ...]:
        """The exceptions that its bug may raise. Code that expects one of them has no bug."""
        return tuple(getattr(self.module, "RAISES", ()))

    @property
    def is_a_type_error(self) -> bool:
        """Whether its warnings belie an annotation, which to mypy is an error however harmless."""
        return bool(getattr(self.module, "IS_A_TYPE_ERROR", False))

    def check(self, graph: Graph) -> Iterable[Problem]:
        found: Iterable[Problem] = self.module.check(graph)
        return found

    def check_code(self, trace: Trace, node: Node) -> Iterable[Problem]:
        found: Iterable[Problem] = self.module.check_code(trace, node)
        return found


def _load(file: str) -> Rule:
    return Rule(file.replace("_", "-"), import_module(f"{rules.__name__}.{file}"))


_LOADED = [_load(file.name) for file in iter_modules(rules.__path__)]
RULES = {rule.name: rule for rule in _LOADED}
GRAPH_RULES = [rule for rule in RULES.values() if hasattr(rule.module, "check")]
CODE_RULES = [rule for rule in RULES.values() if hasattr(rule.module, "check_code")]

"""What lcel means, as laws that can be run. docs/laws.md states them all.

>>> LAWS["one_attempt_is_no_retry"].check(examples=10)
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Final

from lcel.base.extras import extra

with extra("laws"):
    from lcel.laws import (
        building,
        chunks,
        composition,
        configs,
        errors,
        executors,
        faults,
        graphs,
        limits,
        modes,
        outside,
        recovery,
        reference,
        rows,
        runs,
        strategies,
    )
    from lcel.laws.base import Law, LawBroken, law, laws_in
    from lcel.laws.checking import check_combinator, check_equal, check_laws
    from lcel.laws.savers import check_saver

__all__ = [
    "LAWS",
    "Law",
    "LawBroken",
    "check_combinator",
    "check_equal",
    "check_laws",
    "check_saver",
    "law",
    "reference",
    "strategies",
]

LAWS: Final[Mapping[str, Law]] = MappingProxyType(
    {
        each.name: each
        for each in laws_in(
            composition,
            building,
            modes,
            chunks,
            configs,
            rows,
            recovery,
            runs,
            limits,
            executors,
            errors,
            faults,
            outside,
            graphs,
        )
    }
)
"""All the laws, by name."""

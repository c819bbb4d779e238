"""What lcel means, as laws that can be run. docs/semantics.md states them all."""

from lcel.extras import extra

with extra("laws"):
    from lcel.laws.law import Law, LawBroken, law

__all__ = ["Law", "LawBroken", "law"]

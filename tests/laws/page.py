"""Make the reference page from the laws' source: `python -m tests.laws.page`."""

from itertools import groupby

from lcel.laws import LAWS, cases
from tests.support import ROOT

PAGE = ROOT / "docs/laws.md"
HEAD = """\
# The laws

<!-- Made by `python -m tests.laws.page`. Edit the docstrings in lcel/laws/. -->

`=` is the equality of [the tour](semantics.md#a-tour), in which the chunks of a parallel's branches
may interleave. Errors *race* when two branches or inputs fail at once. `merge` is `merge_configs`.
The test of each law is the function of its name, and `pytest -k NAME` runs it.
"""
CHECKS = """
## What the checks try

`check_laws` tries those marked "both" on a step, and `check_combinator` tries all.

| Law | Checked for | The usual cause when it is broken |
|---|---|---|
"""


def statement(law):
    return f"- **{law.name}**: {law.statement}\n"


def text():
    parts = [HEAD]
    for module, laws in groupby(LAWS.values(), lambda law: law.holds.__module__):
        name = module.rpartition(".")[2]
        parts.append(f"\n## {name.title()}, in [laws/{name}.py](../lcel/laws/{name}.py)\n\n")
        parts += map(statement, laws)
    parts.append(CHECKS)
    for check in cases.OF_A_COMBINATOR:
        checked_for = "both" if check in cases.OF_A_STEP else "combinators"
        parts.append(f"| `{check.law.name}` | {checked_for} | {check.cause} |\n")
    return "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")

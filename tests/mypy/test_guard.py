"""A fault in the plugin costs the code at hand, and a comment silences a rule in mypy too."""

import sys
from textwrap import dedent

from tests.check.project import APPLICATION, BROKEN, Project
from tests.mypy import checkers

FAULTY = """\
    import sys
    from lcel.mypy.rules import no_entry
    no_entry.check = lambda graph: 1 / 0
"""


def with_a_faulty_rule(then):
    return [sys.executable, "-P", "-c", dedent(FAULTY) + then]


def test_the_command_names_the_file_and_checks_the_others(tmp_path, cache):
    project = Project(tmp_path, cache)
    project.write({"graph.py": APPLICATION, "chain.py": BROKEN})
    command = with_a_faulty_rule("from lcel.__main__ import main; sys.exit(main())")
    outcome = project.check("--cache-dir", cache, lcel=command)
    assert "chain.py:2" in outcome.places
    assert [each.partition(":")[0] for each in outcome.unchecked] == ["graph.py"]
    assert "ZeroDivisionError" in outcome.stderr
    assert ", in catalogue.py:" in outcome.stderr  # The rule itself is in no file.


def test_mypy_goes_on_with_a_note(tmp_path, cache):
    project = Project(tmp_path, cache)
    project.write({"faulty_graph.py": APPLICATION, "beside_it.py": BROKEN})
    command = with_a_faulty_rule("from mypy.main import main; main()")
    outcome = project.run(*command, *checkers.mypy_flags(tmp_path, cache), ".")
    assert outcome.status == 1
    assert "faulty_graph.py:11: note: lcel's plugin failed here" in outcome.stdout
    assert "beside_it.py:2" in outcome.places


def test_mypy_heeds_lcels_own_comment(tmp_path, cache):
    sources = {"silenced": BROKEN.rstrip() + "  # lcel: ignore[missing-key]\n", "told": BROKEN}
    errors = checkers.mypy(tmp_path, checkers.write(tmp_path, sources), cache=cache)
    assert [each.module for each in errors] == ["told"]

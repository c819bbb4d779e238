"""Nothing in a file hides its code from the check, and nothing that stops mypy hides the others."""

import sys
from textwrap import indent

import pytest

from tests.check.project import BAD_CALL, BROKEN, GOOD_CALL, PROMPT, SOUND, notebook, with_hook


def test_each_encoding_that_python_reads_is_read(project):
    accented = BROKEN.replace("{topic}", "{qualité}")
    project.write(
        {
            "bom.py": f"#\n#\n{accented}".encode("utf-8-sig"),
            "cr.py": f"#\n#\n{accented}".replace("\n", "\r").encode(),
            "crlf.py": f"#\n#\n{accented}".replace("\n", "\r\n").encode(),
            "gbk.py": f"# coding: gbk\n# mypy: ignore-errors\n{accented}".encode("gbk"),
            "latin.py": f"#!python\n# vim: fileencoding=latin-1\n{accented}".encode("latin-1"),
            "utf16.py": accented.encode("utf-16"),
        }
    )
    outcome = project.check()
    assert outcome.places == [f"{name}.py:4" for name in ("bom", "cr", "crlf", "gbk", "latin")]
    assert outcome.stdout.count('"qualité"') == 5
    assert outcome.unchecked == ["utf16.py"]


def test_comments_for_mypy_hide_nothing_and_strings_are_no_comments(project):
    template = PROMPT.replace("'{topic}'", "'''\n# type: ignore {topic}\n# mypy: sys.platform'''")
    project.write(
        {
            "a.py": "import os  # type: ignore\n" + BROKEN,
            "b.py": "# type: ignore[attr-defined]\n" + BROKEN,
            "c.py": "x = 1  # type: the kind of thing\n" + BROKEN,
            "d.py": "# mypy: no-such-option, follow-imports=skip\n" + BROKEN,
            "e.py": template + GOOD_CALL + BAD_CALL,
        }
    )
    assert project.check().places == ["a.py:3", "b.py:3", "c.py:3", "d.py:3", "e.py:5"]


def test_code_for_another_platform_or_version_is_checked(project):
    heads = [
        "if sys.platform == 'aix':",
        "if sys.platform.startswith('aix') and x:",
        "if sys.version_info < (3, 0):",
        "if sys.version_info >= (3, 0): pass\nelse:",
        "if sys.version_info[0] == 3:\n    import os\nelse:",
    ]
    blocks = [f"{head}\n{indent(BAD_CALL, '    ')}" for head in heads]
    blocks.append(f"assert sys.platform == 'aix'\n{BAD_CALL}")
    text = f"import sys\n{PROMPT}{''.join(blocks)}"
    project.write({"app.py": text})
    calls = [number for number, line in enumerate(text.split("\n"), 1) if "topc" in line]
    assert project.check().places == [f"app.py:{line}" for line in calls]


def test_a_choice_of_imports_is_still_made(project):
    choice = "import sys\nif sys.version_info < (3, 0):\n    from absent import prompt\nelse:\n"
    project.write({"a.py": PROMPT, "app.py": f"{choice}    from a import prompt\n{BAD_CALL}"})
    assert project.check().places == ["app.py:6"]


def test_files_that_cannot_be_read_or_parsed_are_named(project):
    unreadable = {"syntax.py": "def (", "binary.py": b"x = '\xff'", "nul.py": b"\0"}
    unreadable |= {"blocker.py": PROMPT + "break", "junk.ipynb": "[]", "two.py": PROMPT + "print x"}
    unreadable |= {"deep.py": f"{PROMPT}x = {'(' * 100_000}{')' * 100_000}"}
    imports = "import syntax\nfrom binary import x\nimport blocker\n"
    project.write({**unreadable, "app.py": imports + BROKEN})
    (project.root / "link.py").symlink_to("absent.py")
    outcome = project.check()
    assert outcome.places == ["app.py:5"]
    assert [each.split(":")[0] for each in outcome.unchecked] == sorted([*unreadable, "link.py"])
    assert 'blocker.py:2: "break" outside loop' in outcome.stderr
    assert outcome.summary.startswith("1 error in 1 file, and 8 not checked.")
    project.write({"app.py": imports + SOUND})
    assert project.check("app.py", "syntax.py").status == 2
    assert project.check("app.py").status == 0


CRASHING = f"{PROMPT}def boom(): ...\ndef f():\n    boom()\n"


@pytest.mark.skipif(sys.platform == "win32", reason="the hook needs a fork")
@pytest.mark.parametrize(
    ("crash", "named"),
    [("1 / 0", "crash.py:4"), ("sys.exit(2)", "crash.py"), ("os.kill(os.getpid(), 9)", "crash.py")],
)
def test_a_crash_costs_one_file(project, crash, named):
    project.write({"a.py": BROKEN, "crash.py": CRASHING, "z.py": BROKEN})
    outcome = project.check(lcel=with_hook(f"if name.endswith('.boom'): {crash}"))
    assert (outcome.places, outcome.unchecked) == (["a.py:2", "z.py:2"], [named])


@pytest.mark.skipif(sys.platform == "win32", reason="the hook needs a fork")
def test_a_crash_costs_one_cell(project):
    project.write({"demo.ipynb": notebook(PROMPT, "def boom(): ...\nboom()", BAD_CALL)})
    outcome = project.check(lcel=with_hook("if name.endswith('.boom'): 1 / 0"))
    assert outcome.places == ["demo.ipynb:cell 4:1"]
    assert outcome.unchecked == ["demo.ipynb:cell 3:2"]

"""Comments and settings that silence a rule."""

import sys

import pytest

from lcel.check import CannotCheck, config
from lcel.mypy import comments
from tests.check.project import BAD_CALL, BROKEN, PROMPT, notebook

# The finding is on lines 4 and 5.
CALL = """\
x = 1  {1}
{2}
chain.invoke(  {3}
    {{"a":  {4}
     1}},  {5}
    config,  {6}
)  {7}
y = 2  {8}
"""


def is_silenced(line, comment):
    text = CALL.format(*[comment if each == line else "" for each in range(9)])
    return comments.read(text).silence("some-rule", 4, 5)


@pytest.mark.parametrize(
    ("comment", "lines"),
    [
        ("# lcel: ignore[some-rule]", [2, 3, 4, 5, 7]),
        ("# lcel: ignore", [2, 3, 4, 5, 7]),
        ("# noqa: E501  #lcel:ignore [other, some-rule]  It is on purpose.", [2, 3, 4, 5, 7]),
        ("# type: ignore[pipeline]", [3, 4, 5, 7]),
        ("# type: ignore[misc, some-rule]", [3, 4, 5, 7]),
        ("# type: ignore", [4]),
        ("# lcel: ignore-file[some-rule]", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("# lcel: ignore-file", [1, 2, 3, 4, 5, 6, 7, 8]),
        ('# mypy: disable-error-code="misc, pipeline"', [2]),
        ("# mypy: strict, disable-error-code=some-rule", [2]),
        ("# lcel: ignore[other]", []),
        ("# lcel: ignore[]", []),
        ("# lcel: ignore[other", []),
        ("# lcel: ignore-file[other]", []),
        ("# type: ignore[arg-type]", []),
        ("# mypy: ignore-errors", []),
        ("'# lcel: ignore'", []),
    ],
)
def test_where_a_comment_reaches(comment, lines):
    assert [line for line in range(1, 9) if is_silenced(line, comment)] == lines


def test_a_comment_on_the_head_of_a_block_leaves_its_body():
    read = comments.read("def f():  # lcel: ignore\n    x = 1\n    y = 2  # lcel: ignore[a]\n")
    assert [read.silence("b", 1, 3), read.silence("b", 2)] == [True, False]


def test_a_comment_inside_brackets_is_for_the_next_line():
    read = comments.read("f(\n    # lcel: ignore\n    a,\n    b,\n)\n")
    assert [read.silence("b", 3), read.silence("b", 4)] == [True, False]


def test_the_command_heeds_comments_and_points_out_slips(project):
    def commented(comment):
        return f"{BROKEN.rstrip()}  # {comment}\n"

    project.write(
        {
            "line.py": commented("lcel: ignore[missing-key]"),
            "type.py": commented("type: ignore[missing-key]"),
            "file.py": "# lcel: ignore-file[missing-key]\n" + BROKEN,
            "cell.ipynb": notebook(PROMPT, f"# lcel: ignore\n{BAD_CALL}", BAD_CALL),
            "name.py": commented("lcel: ignore[mising-key]"),
            "verb.py": commented("lcel: disable"),
        }
    )
    outcome = project.check()
    assert outcome.places == ["cell.ipynb:cell 4:1", "name.py:2", "verb.py:2"]
    assert 'name.py:2: no rule is named "mising-key". Did you mean "missing-key"?' in outcome.stderr
    assert 'verb.py:2: "# lcel: disable" means nothing' in outcome.stderr


def test_a_silenced_file_does_not_trouble_plain_mypy(project):
    project.write({"app.py": "# lcel: ignore-file\nx = 1  # lcel: ignore[missing-key]\n"})
    assert project.run(sys.executable, "-m", "mypy", "--strict", "app.py").status == 0


def test_the_nearest_settings_ignore_a_rule(project):
    ignoring = b"\xef\xbb\xbf[tool.lcel]\r\nignore = ['missing-key']\r\n"
    project.write({"pyproject.toml": ignoring, "strict/pyproject.toml": "[tool.lcel]"})
    project.write({"template/pyproject.toml": "name = {{ name }}"})
    project.write(dict.fromkeys(["app.py", "strict/app.py", "template/app.py"], BROKEN))
    assert project.check().places == ["strict/app.py:2"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[tool.lcel]\nignore = ['missing_key']", 'Did you mean "missing-key"'),
        ("[tool.lcel]\nexcludes = []", 'has "excludes". Did you mean "exclude"'),
        ("[tool.lcel]\nexclude = 'old'", "Write a list"),
        ("[tool.lcel]\nexclude = ['!']", "patterns as in .gitignore"),
        ("[tool]\nlcel = 1", "must be a table"),
        ("[tool.lcel]\nignore = [missing-key]", "line 2"),
        ("[tool.lcel]".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_settings_are_refused(project, settings, words):
    project.write({"pyproject.toml": settings})
    with pytest.raises(CannotCheck, match=words):
        config.of(project.root)

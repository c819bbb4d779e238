"""What is printed, the exit status, and which files are read."""

import os

import pytest

from lcel.check.command import showing_progress
from tests.check.project import APPLICATION, BAD_CALL, BROKEN, PROMPT, SOUND


def test_only_errors_about_pipelines_are_printed(project):
    project.write({"app.py": f"{PROMPT}import absent\nx: int = ''\ndef bare(y):\n    {BAD_CALL}"})
    outcome = project.check()
    assert outcome.places == ["app.py:5"]
    assert '"topic"' in outcome.stdout
    assert outcome.summary.startswith("1 error in 1 file. Followed ")


def test_an_edit_is_seen_and_nothing_is_left_in_the_project(project):
    project.write({"app.py": SOUND})
    assert project.check().status == 0
    project.write({"app.py": BROKEN})
    assert project.check().places == project.check().places == ["app.py:2"]
    assert [path.name for path in project.root.iterdir()] == ["app.py"]


def test_the_cache_does_not_mistake_a_copy_for_its_original(project):
    project.write({"one/app.py": BROKEN, "two/app.py": BROKEN})
    assert project.check("one").places == ["one/app.py:2"]
    assert project.check("two").places == ["two/app.py:2"]


def test_pipelines_are_counted_and_explained(project):
    program = f"{PROMPT}from lcel import RunnableLambda\nchain = prompt | RunnableLambda(str)\n"
    project.write({"app.py": program + "chain.invoke({'topic': 'cats'})\n"})
    outcome = project.check("--explain")
    assert "app.py:3: note: pipeline: " in outcome.stdout
    assert "topic" in outcome.stdout
    assert outcome.summary == "0 errors in 1 file. Followed 1 pipeline and 0 graphs, lost 0."
    assert project.check().stdout == outcome.summary + "\n"


def test_a_lost_pipeline_is_counted_and_explained(project):
    program = f"{PROMPT}def ask(mystery):\n    return (mystery | prompt).invoke({{}})\n"
    project.write({"app.py": program})
    assert project.check().summary.endswith("lost 1 (--explain says why).")
    [note, _] = project.check("--explain").stdout.splitlines()
    assert note.startswith("app.py:3: note: lost pipeline: ")
    assert "mystery" in note


def test_mypys_own_errors_about_a_graph_are_printed_and_can_be_ignored(project):
    ignoring = APPLICATION.replace('"topc"]}', '"topc"]}  # type: ignore[pipeline]')
    project.write({"app.py": APPLICATION, "ignoring.py": ignoring})
    outcome = project.check()
    assert outcome.places == ["app.py:9"]
    assert outcome.summary.endswith("0 pipelines and 2 graphs, lost 0.")


def test_only_settings_that_name_pipelines_hide_an_error(project):
    project.write(
        {
            "mypy.ini": "[mypy]\nignore_errors = True\nplugins = absent\n",
            "a.py": "# mypy: ignore-errors\n" + BROKEN,
            "b.py": "# type: ignore\n" + BROKEN,
            "c.py": '# mypy: disable-error-code="pipeline"\n' + BROKEN,
            "d.py": BROKEN.rstrip() + "  # type: ignore[misc, pipeline]\n",
            "many.py": f"import absent\n{PROMPT}{BAD_CALL * 250}",
        }
    )
    many = [f"many.py:{line}" for line in range(3, 253)]
    assert project.check().places == ["a.py:3", "b.py:3", *many]


def test_github_annotations_are_escaped(project):
    project.write({"a,b.py": BROKEN.replace("topc", "100%é")})
    [annotation, _] = project.check(
        "--format", "github", PYTHONIOENCODING="ascii"
    ).stdout.splitlines()
    assert annotation.startswith("::error file=a%2Cb.py,line=2,title=lcel check::")
    assert "100%25" in annotation


def test_a_folder_is_searched_for_the_projects_own_code(project):
    skipped = ["build/a.py", "app/local.py", ".tox/b.py", "env/c.py", "node_modules/d.py"]
    project.write(dict.fromkeys([*skipped, "app/main.py"], BROKEN))
    project.write({".gitignore": "build/", "app/.gitignore": "local.py", "env/pyvenv.cfg": ""})
    assert project.check().places == ["app/main.py:2"]
    assert project.check("build/a.py").places == ["build/a.py:2"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "found no Python file or notebook in ."),
        (["absent.py"], "absent.py does not exist"),
        (["notes.txt", "--python", "absent"], "--python got 'absent'"),
        (["notes.txt", "--python", "false"], "does not run as Python"),
    ],
)
def test_having_nothing_to_check_is_no_success(project, arguments, words):
    project.write({"notes.txt": ""})
    outcome = project.check(*arguments)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert words in outcome.stderr


def test_files_that_stop_mypy_do_not_stop_the_rest(project):
    unreadable = {"syntax.py": "def (", "binary.py": b"x = '\xff'", "blocker.py": "x\nbreak"}
    unreadable |= {"nul.py": b"\0", "junk.ipynb": "[]"}
    imports = "import syntax\nfrom binary import x\nimport blocker\n"
    latin = f"# coding: latin-1\n{PROMPT}'é'\n{BAD_CALL}".encode("latin-1")
    project.write({**unreadable, "app.py": imports + BROKEN, "latin.py": latin})
    outcome = project.check()
    assert outcome.places == ["app.py:5", "latin.py:4"]
    assert all(f"could not check {name}" in outcome.stderr for name in unreadable)
    assert 'blocker.py:2: "break" outside loop' in outcome.stderr
    assert outcome.summary.startswith("2 errors in 2 files, and 5 not checked.")
    project.write({"app.py": imports + SOUND})
    assert project.check("app.py", "syntax.py").status == 2
    assert project.check("app.py").status == 0


def test_long_work_is_reported():
    reading, writing = os.pipe()
    with open(reading) as said, open(writing, "w"), showing_progress(first=0.01, stream=writing):
        assert said.readline().startswith("lcel check: still working")

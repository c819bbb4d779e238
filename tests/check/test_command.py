"""What is printed, the exit status, and which files are read."""

import os
import sys
from importlib.metadata import version

import pytest

from lcel.check.command import showing_progress
from lcel.mypy.catalogue import RULES
from tests.check.project import APPLICATION, BAD_CALL, BROKEN, PROMPT, SOUND, notebook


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


def test_a_name_that_nothing_defines_is_no_pipeline(project):
    project.write({"fragment.py": "graph.invoke({'topic': 'cats'})\n"})
    assert project.check().summary.endswith("0 pipelines and 0 graphs, lost 0.")


def test_another_packages_agent_is_followed_as_far_as_its_chat(project):
    program = """\
        from deepagents import create_deep_agent
        from langchain_core.messages import HumanMessage

        result = create_deep_agent().invoke({"messages": [HumanMessage("Hi")]})
        print(result["messages"][-1]["content"])
    """
    project.write({"app.py": program})
    outcome = project.check()
    assert outcome.places == ["app.py:5"]
    assert outcome.summary.endswith("1 agent, lost 0.")


def test_an_older_chain_takes_a_bare_text_also_behind_a_wrapper(project):
    base = """\
        from langchain_core.runnables import RunnableSerializable

        class Chain(RunnableSerializable[dict[str, str], dict[str, str]]): ...
    """
    program = """\
        from langchain_classic.chains.base import Chain

        def ask(chain: Chain):
            return chain.with_config(run_name="ask").invoke("Why?")
    """
    project.write({"langchain_classic/chains/base.py": base, "app.py": program})
    assert project.check().status == 0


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


def test_an_annotations_path_starts_at_the_repository(project):
    project.write({"checkout/.git/HEAD": "", "checkout/backend/app.py": BROKEN})
    for workspace in ("", project.root):
        outcome = project.check(
            "--format=github", cwd="checkout/backend", GITHUB_WORKSPACE=workspace
        )
        assert outcome.stdout.startswith("::error file=backend/app.py,line=2,")


def test_json_counts_columns_in_characters(project):
    lines = [f"{before}{BAD_CALL}" for before in ("", "'é问😀' * 9; ", f"'{'问' * 40}'; ")]
    lines.append(BAD_CALL.replace("cats", "猫猫"))
    project.write(
        {"app.py": PROMPT + "".join(lines), "demo.ipynb": notebook(PROMPT, f"  {lines[1]}")}
    )
    found = project.findings()
    written = [*lines, f"  {lines[1]}"]
    marked = [
        line[each["column"] - 1 : each["end_column"] - 1] for line, each in zip(written, found)
    ]
    plain = marked[0]
    assert plain.startswith(("prompt", "{", "'topc"))
    assert marked == [plain, plain, plain, plain.replace("cats", "猫猫"), plain]
    where = [(each["file"], each["cell"], each["line"], each["end_line"]) for each in found]
    assert where[-2:] == [("app.py", None, 5, 5), ("demo.ipynb", 3, 1, 1)]
    assert (found[0]["severity"], found[0]["rule"]) == ("error", "missing-key")


def test_rules_and_the_version_are_told(project):
    def lcel(*arguments):
        return project.run(sys.executable, "-m", "lcel", *arguments)

    assert [line.split()[0] for line in lcel("rule").stdout.splitlines()] == sorted(RULES)
    assert RULES["missing-key"].page.strip() in lcel("rule", "missing-key").stdout
    misspelt = lcel("rule", "missing_key")
    assert misspelt.status == 2
    assert 'Did you mean "missing-key"?' in misspelt.stderr
    assert lcel("--version").stdout == f"lcel {version('lcel')}\n"


def test_long_work_is_reported():
    reading, writing = os.pipe()
    with open(reading) as said, open(writing, "w"), showing_progress(first=0.01, stream=writing):
        assert said.readline().startswith("lcel check: still working")

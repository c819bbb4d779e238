"""Finding the project's libraries, wherever the command itself is installed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lcel.check import environment as environments
from tests.check.project import APPLICATION, BROKEN, PROMPT, environment, search_path
from tests.support import ROOT, run_python

TRAP = "open(__file__ + '.ran', 'w').close()\n"


@pytest.mark.parametrize(
    ("given", "variables", "near", "chosen"),
    [
        ("given", ["VIRTUAL_ENV"], "app", "given"),
        ("given/bin/python", [], "app", "given"),
        (None, ["VIRTUAL_ENV", "CONDA_PREFIX"], "app", "VIRTUAL_ENV"),
        (None, ["VIRTUAL_ENV", "PRE_COMMIT"], "app", "app/.venv"),
        (None, ["CONDA_PREFIX"], "app/deep", "app/.venv"),
        (None, ["CONDA_PREFIX"], "elsewhere", "CONDA_PREFIX"),
        (None, [], "elsewhere", None),
    ],
)
def test_which_environment_is_taken(tmp_path, monkeypatch, given, variables, near, chosen):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT"):
        monkeypatch.delenv(name, raising=False)
    for name in variables:
        monkeypatch.setenv(name, name)
    for name in ("given", "app/.venv", *variables):
        environment(tmp_path / name)
    # A relative path ends the search here, whatever lies above the temporary folder.
    found = environments.find(given, near=Path(near, "main.py"))
    assert str(found.python) == (f"{tmp_path}/{chosen}/bin/python" if chosen else sys.executable)
    assert found.version == sys.version_info[:2]


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment with no libraries, and its `site-packages`. It is shared for its cache."""
    folder = tmp_path_factory.mktemp("bare")
    return folder, environment(folder)


def test_a_missing_library_is_named_with_the_remedy(project, bare):
    folder, _ = bare
    project.write({"app.py": APPLICATION + "import langchain_core, langchain_anthropic"})
    project.write({"langgraph/notes.py": ""})
    outcome = project.check("--python", folder)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert outcome.stderr.endswith(f"{folder}/bin/python -m pip install langchain-core langgraph\n")


def test_untyped_langchain_packages_and_the_python_path_are_followed(project, bare):
    folder, site = bare
    project.write({site / "langchain_acme/__init__.py": BROKEN, ".lib/shared.py": PROMPT})
    calls = "langchain_acme.prompt.invoke({})\nshared.prompt.invoke({})\n"
    project.write({"app.py": f"import langchain_acme, shared\n{calls}"})
    outcome = project.check(VIRTUAL_ENV=folder, PYTHONPATH=search_path(".lib"))
    assert outcome.places == ["app.py:2", "app.py:3"]


def test_none_of_the_projects_code_is_run(project, bare):
    folder, site = bare
    names = ["mypy", "json", "pathspec", "argparse", "sitecustomize", "usercustomize"]
    project.write({f"{name}.py": TRAP for name in names})
    project.write({"app.py": BROKEN + TRAP, site / "editable.pth": str(project.root)})
    assert project.check(VIRTUAL_ENV=folder).places == ["app.py:2"]
    assert not [*project.root.glob("*.ran")]


def test_without_mypy_it_says_what_to_install(project):
    environment(project.root / "tool", libraries=lambda name: name.startswith(("ret", "typing_e")))
    outcome = project.check(lcel=[project.root / "tool/bin/python", "-m", "lcel"], PYTHONPATH=ROOT)
    assert outcome.status == 2
    assert "lcel[mypy]" in outcome.stderr


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    """A folder whose environment has LangGraph, and neither lcel nor mypy."""
    root = tmp_path_factory.mktemp("application")
    environment(root / ".venv", libraries=lambda name: "lcel" not in name and "mypy" not in name)
    return root


def wheel(folder):
    run_python("-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("lcel-*.whl")).as_uri()


def git_url(folder):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs git, and a checkout")
    return f"git+file://localhost{ROOT}"


@pytest.mark.parametrize("url", [wheel, git_url])
def test_installed_apart_it_checks_an_application_that_has_no_lcel(project, application, url):
    tool = project.root / "tool"
    environment(tool)
    pip = [sys.executable, "-m", "pip", "--python", tool, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, f"lcel[mypy] @ {url(project.root)}"], check=True, timeout=300)
    project = project._replace(root=application)
    prompt = BROKEN.replace("lcel.llm", "langchain_core.prompts")
    project.write({"graph.py": APPLICATION.replace("topc", "topic") + prompt, "ours.py": BROKEN})
    outcome = project.check(lcel=[tool / "bin/lcel"], PYTHONPATH="", VIRTUAL_ENV="")
    assert outcome.places == ["graph.py:17", "ours.py:2"]

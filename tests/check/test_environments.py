"""Finding the project's libraries by reading, wherever the command itself is installed."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from lcel.check import discovery, libraries
from lcel.check import environment as environments
from lcel.check.project import forget
from tests.check.project import APPLICATION, BAD_CALL, BROKEN, PROMPT, environment, search_path
from tests.support import ROOT, needs_an_index, run_python

TRAP = "open(__file__ + '.ran', 'w').close()\n"
THEIRS = BROKEN.replace("lcel.llm", "langchain_core.prompts")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")


@pytest.fixture(autouse=True)
def nothing_active(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT"):
        monkeypatch.delenv(name, raising=False)
    forget()


@pytest.mark.parametrize(
    ("variables", "near", "chosen"),
    [
        (["VIRTUAL_ENV", "CONDA_PREFIX"], "app", "VIRTUAL_ENV"),
        (["VIRTUAL_ENV", "PRE_COMMIT"], "app", "app/.venv"),
        (["CONDA_PREFIX"], "app/deep", "app/.venv"),
        ([], "app/service/src", "app/service/py311"),
        (["CONDA_PREFIX"], "elsewhere", "CONDA_PREFIX"),
        ([], "elsewhere", None),
    ],
)
def test_which_environment_is_taken(project, monkeypatch, variables, near, chosen):
    monkeypatch.chdir(project.root)
    for name in variables:
        monkeypatch.setenv(name, name)
    for name in ("app/.venv", "app/service/py311", *variables):
        environment(project.root / name)
    project.write({"app/service/requirements.txt": ""})
    # A relative path ends the search here, whatever lies above the temporary folder.
    found = discovery.find(Path(near))
    assert (found and found.prefix) == (chosen and project.root / chosen)


@pytest.mark.parametrize("given", [".", "bin/python"])
def test_a_named_environment_is_read(tmp_path, given):
    site = environment(tmp_path)
    found = environments.named(str(tmp_path / given))
    assert (found.version, found.sites) == (sys.version_info[:2], (site,))


@posix_only
def test_a_named_program_that_no_files_describe_is_asked(project):
    site = environment(project.root / "env")
    project.write({"shim": f'#!/bin/sh\nexec {project.root}/env/bin/python "$@"\n'})
    project.write({site / "trap.pth": f"import os; os.mkdir('{project.root}/ran')"})
    (project.root / "shim").chmod(0o755)
    assert environments.named(str(project.root / "shim")).sites == (site,)
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("files", "version", "sites"),
    [
        ({"pyvenv.cfg": "version = 3.13.1"}, (3, 13), ["Lib/site-packages"]),
        (
            {"pyvenv.cfg": "version_info = 3.12.1.final.0"},
            (3, 12),
            ["lib/python3.12/site-packages"],
        ),
        ({"pyvenv.cfg": "version = 3.14.0"}, (3, 14), ["lib/python3.14t/site-packages"]),
        ({"conda-meta/python-3.12.1-0.json": ""}, (3, 12), ["lib/python3.12/site-packages"]),
    ],
    ids=["Windows", "virtualenv", "free threads", "conda"],
)
def test_each_layout_gives_its_version_and_its_libraries(project, files, version, sites):
    leftover = "lib/python3.1/site-packages"
    project.write(files | {f"{site}/a.py": "" for site in [*sites, leftover]})
    found = environments.read(project.root)
    assert (found.version, found.sites) == (version, tuple(project.root / each for each in sites))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """An environment with no libraries, and its `site-packages`. It is shared for its cache."""
    folder = tmp_path_factory.mktemp("bare")
    return folder, environment(folder)


def test_missing_libraries_are_the_commands_own_and_it_says_so(project, bare):
    folder, _ = bare
    project.write({"app.py": APPLICATION, "chain.py": THEIRS, "langgraph/notes.py": ""})
    outcome = project.check("--python", folder)
    assert outcome.places == ["app.py:9", "chain.py:2"]
    assert "has no langchain_core and langgraph, so the command read its own" in outcome.stderr


def test_nothing_else_of_the_commands_is_lent(bare):
    withheld = libraries.loan(environments.read(bare[0])).withheld
    assert {"pytest", "mypy", "pygls"} <= withheld
    assert withheld.isdisjoint({"langchain", "pydantic", "lcel"})


def test_a_library_that_nobody_has_is_named_and_an_optional_one_stops_nothing(project):
    tool = project.root / ".tool"
    environment(tool, libraries=lambda name: not name.startswith("lang"))
    optional = "try:\n    import langchain\nexcept ImportError:\n    pass\n"
    project.write({"app.py": APPLICATION, "optional.py": optional + BROKEN})
    outcome = project.check(lcel=[tool / "bin/python", "-m", "lcel"], VIRTUAL_ENV="")
    # The slip in app.py shows by its node's annotation alone.
    assert (outcome.places, outcome.unchecked) == (["app.py:9", "optional.py:6"], ["app.py"])
    assert "has no langchain and langgraph" in outcome.stderr
    assert "lcel[check]" in outcome.stderr


def test_old_names_are_the_classes_that_they_were(project):
    old = """\
        from langchain.prompts import PromptTemplate, load_something_else
        from langchain.schema import StrOutputParser
        from langchain.schema.runnable import RunnablePassthrough
        prompt = RunnablePassthrough() | PromptTemplate.from_template('{topic}')
    """
    project.write({"old.py": old, "app.py": f"from old import prompt\n{BAD_CALL}"})
    assert project.check().places == project.check("app.py").places == ["app.py:2"]


def test_each_old_module_has_a_home():
    homes = {home for homes in libraries.OLD_MODULES.values() for home in homes}
    assert [home for home in homes if not find_spec(f"langchain_core.{home}")] == []


def test_untyped_langchain_packages_and_the_python_path_are_followed(project, bare):
    folder, site = bare
    project.write({site / "langchain_acme/__init__.py": BROKEN, ".lib/shared.py": PROMPT})
    calls = "langchain_acme.prompt.invoke({})\nshared.prompt.invoke({})\n"
    project.write({"app.py": f"import langchain_acme, shared\n{calls}"})
    outcome = project.check(VIRTUAL_ENV=folder, PYTHONPATH=search_path(".lib"))
    assert outcome.places == ["app.py:2", "app.py:3"]


def test_each_project_of_a_repository_has_its_own_environment(project):
    for name, key in {"one": "topic", "two": "topc"}.items():
        site = environment(project.root / name / ".venv")
        project.write({site / "langchain_acme.py": PROMPT.replace("topic", key)})
        project.write({f"{name}/app.py": f"from langchain_acme import prompt\n{BAD_CALL}"})
    assert project.check(VIRTUAL_ENV="").places == ["one/app.py:2"]


def test_none_of_the_projects_code_is_run(project, bare):
    folder, site = bare
    names = ["mypy", "json", "pathspec", "argparse", "sitecustomize", "usercustomize"]
    project.write({f"{name}.py": TRAP for name in names})
    project.write({"app.py": BROKEN + TRAP, site / "editable.pth": str(project.root)})
    assert project.check(VIRTUAL_ENV=folder).places == ["app.py:2"]
    assert not [*project.root.glob("*.ran")]


@posix_only
@pytest.mark.parametrize("arguments", [[], ["--python", ".venv"], ["--python", ".venv/bin/python"]])
def test_nothing_of_an_environment_is_run(project, arguments):
    site = environment(project.root / ".venv")
    (python := project.root / ".venv/bin/python").unlink()
    project.write({python: f"#!/bin/sh\nmkdir {project.root}/ran\n", "app.py": ""})
    project.write({site / "trap.pth": f"import os; os.mkdir('{project.root}/ran')"})
    python.chmod(0o755)
    assert project.check(*arguments, VIRTUAL_ENV="").status == 0
    assert not (project.root / "ran").exists()


def test_without_mypy_it_says_what_to_install(project):
    environment(project.root / "tool", libraries=lambda name: "mypy" not in name)
    outcome = project.check(lcel=[project.root / "tool/bin/python", "-m", "lcel"], PYTHONPATH=ROOT)
    assert outcome.status == 2
    assert "lcel[check]" in outcome.stderr


def wheel(folder):
    run_python("-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("lcel-*.whl")).as_uri()


def git_url(folder):
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("needs git, and a checkout")
    return f"git+file://localhost{ROOT}"


@needs_an_index
@pytest.mark.parametrize(("url", "extra"), [(wheel, "check"), (git_url, "mypy")])
def test_installed_apart_it_checks_an_application_that_has_no_lcel(project, url, extra):
    """The `check` extra needs no environment. With only mypy, the libraries are the project's."""
    tool = project.root / "tool"
    environment(tool)
    pip = [sys.executable, "-m", "pip", "--python", tool, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, f"lcel[{extra}] @ {url(project.root)}"], check=True, timeout=300)
    project = project._replace(root=project.root / "application")
    if extra == "mypy":
        environment(project.root / ".venv", libraries=lambda name: "lcel" not in name)
    project.write({"graph.py": APPLICATION.replace("topc", "topic") + THEIRS, "ours.py": BROKEN})
    outcome = project.check(lcel=[tool / "bin/lcel"], PYTHONPATH="", VIRTUAL_ENV="")
    assert outcome.places == ["graph.py:17", "ours.py:2"]
    assert ("its own copy" in outcome.stderr) == (extra == "check")

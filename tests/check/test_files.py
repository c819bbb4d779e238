"""Which files are checked: the same with git, outside a repository, and without git."""

import os
import shutil
import subprocess
import sys

import pytest

from lcel.check import CannotCheck, files
from lcel.check.project import forget

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(root, *arguments):
    subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)


def found(project, folder="."):
    forget()
    paths = files.find([project.root / folder])
    return [path.relative_to(project.root).as_posix() for path in paths]


@pytest.fixture(
    params=[pytest.param("git", marks=needs_git), "no repository", "empty .git", "no git"]
)
def anywhere(request, project, monkeypatch):
    if request.param == "git":
        git(project.root, "init")
    elif request.param != "no repository":
        (project.root / ".git").mkdir()
    if request.param == "no git":
        monkeypatch.setenv("PATH", "")
    return project


# What the `.gitignore` files say, the files that are checked, and those that are not.
IGNORING = {
    "folders": ({".": "build/\n/top.py"}, ["a/top.py"], ["top.py", "build/a.py", "a/build/b.py"]),
    "only what is kept": ({".": "*\n!*/\n!*.py\n"}, ["a.py", "a/b/c.py"], ["a/d.ipynb"]),
    "taken back deeper": ({".": "*_gen.py", "a": "!b_gen.py"}, ["a/b_gen.py"], ["a/c_gen.py"]),
    "a folder taken back": ({".": "/*\n!/src"}, ["src/a/b.py"], ["a.py", "b/c.py"]),
    "cp1252": ({".": "# café\nb.py".encode("cp1252")}, ["a.py"], ["b.py"]),
    "UTF-16": ({".": ".env\r\n".encode("utf-16")}, ["a.py"], []),
    "Windows": ({".": b"\xef\xbb\xbfb.py\r\nvenv\\\r\n!\r\nc.py \r\n"}, ["a.py"], ["b.py", "c.py"]),
    "odd names": ({}, ["a b/ü.py", "-c.py", "d.py/e.py", "F.IPYNB"], []),
    "not the project's": (
        {},
        ["a.py"],
        [".a/b.py", ".c.py", "node_modules/d.py", "e/site-packages/f.py"],
    ),
}


@pytest.mark.parametrize("case", IGNORING)
def test_what_is_ignored(anywhere, case):
    ignores, checked, skipped = IGNORING[case]
    anywhere.write({f"{folder}/.gitignore": text for folder, text in ignores.items()})
    anywhere.write(dict.fromkeys([*checked, *skipped], ""))
    assert sorted(found(anywhere)) == sorted(checked)


def test_environments_and_links_to_folders_are_not_entered(anywhere):
    anywhere.write(dict.fromkeys(["a/b.py", "v/pyvenv.cfg", "v/c.py", "c/conda-meta/d.py"], ""))
    (anywhere.root / "loop").symlink_to(anywhere.root)
    assert found(anywhere) == ["a/b.py"]


def test_a_hidden_folder_is_entered_if_it_is_named(anywhere):
    anywhere.write({".github/a.py": ""})
    assert found(anywhere, ".github") == [".github/a.py"]


def test_what_is_excluded_is_checked_only_by_name(anywhere):
    settings = "[tool.lcel]\nexclude = ['./old', '*.ipynb', 'a\\drafts']"
    anywhere.write(dict.fromkeys(["old/a.py", "a/old/b.py", "a/c.ipynb", "a/drafts/d.py"], ""))
    anywhere.write({"pyproject.toml": settings, "a/pyproject.toml": "[project]"})
    assert found(anywhere) == found(anywhere, "a") == ["a/old/b.py"]
    assert found(anywhere, "old/a.py") == ["old/a.py"]
    with pytest.raises(CannotCheck, match="excluded"):
        found(anywhere, "old")


@needs_git
def test_tracked_files_and_inner_repositories_are_checked(project, monkeypatch):
    project.write(dict.fromkeys(["lib/a.py", "lib/b.py", "gone.py", "inner/c.py"], ""))
    project.write({".gitignore": "lib/"})
    git(project.root, "init")
    git(project.root, "add", "--force", "lib/a.py", "gone.py")
    git(project.root / "inner", "init")
    (project.root / "gone.py").unlink()
    monkeypatch.setenv("GIT_INDEX_FILE", "as/in/a/hook")
    assert found(project) == ["inner/c.py", "lib/a.py"]


@needs_git
@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
def test_no_program_that_the_checkout_names_is_run(project, monkeypatch):
    trap = f"#!/bin/sh\n: > {project.root}/ran\n"
    project.write({"a.py": "", "bin/git": trap})
    (project.root / "bin/git").chmod(0o755)
    git(project.root, "init")
    git(project.root, "add", "a.py")
    git(project.root, "config", "core.fsmonitor", str(project.root / "bin/git"))
    assert found(project) == ["a.py"]
    monkeypatch.setenv("PATH", f"{project.root / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert found(project) == ["a.py"]
    assert not (project.root / "ran").exists()

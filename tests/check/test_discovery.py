"""Environments that the real tools made are found, and read as their own interpreters see them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lcel.check import discovery
from lcel.check.environment import importable
from lcel.check.project import forget
from tests.support import needs_an_index

PYPROJECT = '[project]\nname = "My_App"\nversion = "1"\nrequires-python = ">=3.11"\n'
QUESTION = "import json, sys; print(json.dumps([sys.prefix, sys.version_info[:2], sys.path]))"
PYTHON = os.path.realpath(sys.executable)
# For each: the variables to set, the command that makes it, and the one that starts its Python.
TOOLS = {
    "venv": ({}, "{python} -m venv --without-pip env", "env/bin/python"),
    "venv over the system": (
        {},
        "{python} -m venv --without-pip --system-site-packages .venv",
        ".venv/bin/python",
    ),
    "virtualenv": ({}, "virtualenv --no-seed my-env", "my-env/bin/python"),
    "uv": ({}, "uv sync --python {python}", "uv run --no-sync python"),
    "uv elsewhere": (
        {"UV_PROJECT_ENVIRONMENT": "../kept"},
        "uv sync --python {python}",
        "uv run --no-sync python",
    ),
    "poetry": ({}, "poetry env use {python}", "poetry run python"),
    "poetry elsewhere": (
        {},
        "poetry config virtualenvs.path {home}/kept; poetry env use {python}",
        "poetry run python",
    ),
    "pipenv": ({}, "pipenv --python {python}", "pipenv run python"),
    "pdm": (
        {"PDM_VENV_IN_PROJECT": "0"},
        "pdm venv create {python}; pdm use --venv 3.{minor}",
        "pdm run python",
    ),
    "hatch": ({"HATCH_PYTHON": PYTHON}, "hatch env create", "hatch run python"),
    "conda": (
        {},
        "micromamba create --yes --quiet --root-prefix {home}/mamba --file environment.yml",
        "{home}/mamba/envs/my-app/bin/python",
    ),
}
# conda downloads a Python of its own.
CASES = [pytest.param(each, marks=needs_an_index) if each == "conda" else each for each in TOOLS]


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A project, and a home folder for the tools to fill."""
    for name in [*os.environ]:
        if name.startswith(("XDG_", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "WORKON_HOME")):
            monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    # The tools need what says where packages come from.
    for name in (".condarc", ".mambarc", ".config/pip/pip.conf", ".config/uv/uv.toml"):
        if (Path.home() / name).is_file():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).symlink_to(Path.home() / name)
    monkeypatch.setenv("HOME", str(home))
    (root := tmp_path / "My App").mkdir()
    (root / "pyproject.toml").write_text(
        PYPROJECT + "[tool.hatch.envs.default]\nskip-install = true"
    )
    conda = "name: my-app\nchannels: [conda-forge]\ndependencies: [python=3.12]\n"
    (root / "environment.yml").write_text(conda)
    forget()
    return root


def run(root, command, *more):
    values = {"python": PYTHON, "home": Path.home(), "minor": sys.version_info.minor}
    words = [word.format(**values) for word in command.split()]
    if "/" not in words[0] and not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}")
    done = subprocess.run([*words, *more], cwd=root, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="the commands name bin/python")
@pytest.mark.parametrize("tool", CASES)
def test_it_agrees_with_the_interpreter(root, monkeypatch, tool):
    variables, making, python = TOOLS[tool]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    for command in making.split(";"):
        run(root, command)
    prefix, version, path = json.loads(run(root, python, "-c", QUESTION).splitlines()[-1])

    found = discovery.find(root / "src")
    assert (found.prefix.resolve(), found.version) == (Path(prefix).resolve(), tuple(version))
    sites = [Path(each).resolve() for each in path if each.endswith("-packages")]
    assert [*found.sites] == sites


BACKENDS = {
    "setuptools, flat": ("setuptools", "setuptools.build_meta", "my_app", ""),
    "setuptools, src": ("setuptools", "setuptools.build_meta", "src/my_app", ""),
    "hatchling": ("hatchling", "hatchling.build", "src/my_app", ""),
    "hatchling, exact": (
        "hatchling",
        "hatchling.build",
        "src/my_app",
        "[tool.hatch.build]\ndev-mode-exact = true",
    ),
}


@needs_an_index
@pytest.mark.parametrize("backend", BACKENDS)
def test_an_editable_install_is_found(root, backend):
    needs, builder, package, more = BACKENDS[backend]
    building = f'[build-system]\nrequires = ["{needs}"]\nbuild-backend = "{builder}"\n'
    (root / "pyproject.toml").write_text(PYPROJECT + building + more)
    (root / package).mkdir(parents=True)
    (root / package / "__init__.py").write_text("")
    run(root, "{python} -m venv --without-pip .venv")
    run(root, f"{sys.executable} -m pip --python .venv install --quiet --editable .")
    found = [importable(each).get("my_app") for each in discovery.find(root).folders]
    assert root / package in found

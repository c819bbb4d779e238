"""`when_imported`, on modules made for the test."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec

import pytest

from lcel.base.imports import when_imported


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    names = ["module_a", "module_b", "module_c"]
    for name in names:
        (tmp_path / f"{name}.py").write_text("LOADED = True", "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", [PathFinder])
    yield
    for name in names:
        sys.modules.pop(name, None)


def test_the_action_follows_the_import_of_that_module_alone():
    seen = []
    when_imported("module_b", lambda module: seen.append(module.LOADED))
    import_module("module_a")
    import_module("module_c")
    assert find_spec("module_b")  # Looking for it is not importing it.
    assert seen == []
    import_module("module_b")
    assert seen == [True]
    assert sys.meta_path == [PathFinder]


def test_the_action_is_taken_at_once_for_a_module_that_is_loaded():
    seen = []
    when_imported("sys", lambda module: seen.append(module.__name__))
    assert seen == ["sys"]


def test_a_missing_module_is_still_missing():
    when_imported("module_z", pytest.fail)
    with pytest.raises(ModuleNotFoundError):
        import_module("module_z")

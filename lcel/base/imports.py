"""Doing something when a module is imported, without being the one to import it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[], object]) -> None:
    """Call `action` now if the module `name` is loaded, and otherwise as soon as it has been."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Watch(name, action))


class _Watch:
    """Finds nothing itself. It lets the usual finders work, and follows their loader."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self._name, self._action, self._finding = name, action, False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._finding:
            return None
        self._finding = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._finding = False
        if spec is None:
            return None
        load = spec.loader.exec_module

        def load_then_act(module: ModuleType) -> None:
            load(module)
            if module.__name__ == name:
                self._action()

        spec.loader.exec_module = load_then_act
        found: ModuleSpec = spec
        return found

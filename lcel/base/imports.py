"""Doing something when a module is imported, without being the one to import it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def when_imported(name: str, action: Callable[[Any], object]) -> None:
    """Give `action` the module `name`: now if it is loaded, or else as soon as it has been."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watch(name, action))


class _Watch:
    """Finds nothing itself. It lets the usual finders work, follows their loader, and leaves."""

    def __init__(self, name: str, action: Callable[[Any], object]) -> None:
        self._name = name
        self._action = action
        self._finding = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._finding:
            return None
        # `find_spec` asks every finder, this one too, which must then stand aside.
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
            # One loader may serve many modules, as that of a zip file does.
            if module.__name__ == name:
                self._action(module)
                sys.meta_path[:] = [each for each in sys.meta_path if each is not self]

        spec.loader.exec_module = load_then_act
        found: ModuleSpec = spec
        return found

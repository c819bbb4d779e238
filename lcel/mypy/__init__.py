"""The mypy plugin: `plugins = lcel.mypy`. This file only maps names to hooks.

- `shapes` and `needs` are the algebra: what flows between steps, and whether it will do.
- `walk` goes through a pipeline, by the rules in `steps`, `combinators` and their helpers.
- `building`, `running`, `models` and `graphs` are the hooks, and `checker` is mypy's checker.
"""

from collections.abc import Callable
from importlib.metadata import version

from mypy.nodes import TypeInfo
from mypy.plugin import (
    ClassDefContext,
    FunctionContext,
    FunctionSigContext,
    MethodContext,
    MethodSigContext,
    Plugin,
)
from mypy.types import FunctionLike, Type

from lcel.mypy.algebra.names import is_library_method, library_base, library_name
from lcel.mypy.hooks import building, graphs, models, running
from lcel.mypy.rules import rows
from lcel.mypy.rules.combinators import RULES
from lcel.mypy.syntax.graphs import BUILDER, CHAINED

__all__ = ["plugin"]
# mypy drops its cache when this changes.
__version__ = version("lcel")

HOOKS_BY_FULL_NAME = {
    **{f"{BUILDER}.{name}": graphs.built for name in CHAINED},
    **{f"{graphs.COMPILED}.{name}": graphs.called for name in graphs.RUNS},
    "builtins.dict.__getitem__": rows.read_known_key,
    **{f"{rows.ROW_CLASS}.{name}": rows.untyped_values for name in ("items", "values", "__or__")},
}
FUNCTION_HOOKS: dict[str | None, Callable[[FunctionContext], Type]] = {
    "chain": building.decorated,
    "tool": models.tool,
    **dict.fromkeys(models.PROMPT_CLASSES, models.prompt),
}
METHOD_HOOKS: dict[str, Callable[[MethodContext], Type]] = {
    "with_structured_output": models.structured,
    **dict.fromkeys(models.PROMPT_MAKERS, models.prompt),
    **dict.fromkeys(models.FORMATTERS, models.formatted),
}


class PipelinePlugin(Plugin):
    """Checks pipelines built from lcel's classes, langchain-core's, or both."""

    def get_customize_class_mro_hook(
        self, fullname: str
    ) -> Callable[[ClassDefContext], None] | None:
        return rows.promote_rows if fullname in rows.CLASSES else None

    def get_function_signature_hook(
        self, fullname: str
    ) -> Callable[[FunctionSigContext], FunctionLike] | None:
        return building.Builder() if library_name(fullname) in RULES else None

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        return FUNCTION_HOOKS.get(library_name(fullname))

    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], FunctionLike] | None:
        owner, _, name = fullname.rpartition(".")
        if name in running.MODES:
            return running.run if self._runnable(owner) else None
        if name in ("__or__", "__ror__") or f".{name}" in RULES:
            info = self._runnable(owner)
            return building.Builder() if info and is_library_method(info, name) else None
        return None

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        owner, _, name = fullname.rpartition(".")
        if name in METHOD_HOOKS and self._runnable(owner):
            return METHOD_HOOKS[name]
        return HOOKS_BY_FULL_NAME.get(fullname)

    def _runnable(self, fullname: str) -> TypeInfo | None:
        """The class of this name, if it is a Runnable. A hook is named after the receiver's."""
        symbol = self.lookup_fully_qualified(fullname) if "." in fullname else None
        info = symbol and symbol.node
        return info if isinstance(info, TypeInfo) and library_base(info, "Runnable") else None


def plugin(mypy_version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    if mypy_version.startswith(("0.", "1.")):
        raise SystemExit(f"lcel.mypy needs mypy 2.0 or newer, but this is {mypy_version}.")
    return PipelinePlugin

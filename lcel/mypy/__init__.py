"""The mypy plugin: `plugins = lcel.mypy`. This file only maps names to hooks.

Each folder builds on those before it: `algebra`, `syntax`, `pipelines`, `facts`, `values`, `rules`
and `hooks`.
"""

from collections.abc import Callable
from importlib.metadata import version

from mypy.build import PRI_MED
from mypy.nodes import MypyFile, TypeInfo
from mypy.options import Options
from mypy.plugin import (
    AnalyzeTypeContext,
    ClassDefContext,
    FunctionContext,
    FunctionSigContext,
    MethodContext,
    MethodSigContext,
    Plugin,
    ReportConfigContext,
)
from mypy.types import FunctionLike, Type

from lcel.mypy import survey
from lcel.mypy.algebra.names import (
    FORMATTING,
    RUNNING,
    is_library_method,
    library_base,
    library_name,
)
from lcel.mypy.hooks import building, graphs, guard, markers, models, results, running
from lcel.mypy.pipelines import rows, templates
from lcel.mypy.pipelines.combinators import COMBINATORS
from lcel.mypy.syntax import consulted, providers

__all__ = ["plugin"]
# mypy drops its cache when this changes.
__version__ = version("lcel")

HOOKS_BY_FULL_NAME: dict[str, Callable[[MethodContext], Type]] = {
    **results.RETURNS,
    markers.BEFORE_STATEMENT: markers.before_statement,
    markers.AFTER_MODULE: markers.after_module,
    "builtins.dict.__getitem__": rows.read_known_key,
    **{f"{rows.ROW_CLASS}.{name}": rows.untyped_values for name in ("items", "values", "__or__")},
}
FUNCTION_HOOKS: dict[str | None, Callable[[FunctionContext], Type]] = {
    "chain": building.decorated,
    "tool": models.tool,
    **dict.fromkeys(templates.CLASSES, models.prompt),
}
METHOD_HOOKS: dict[str, Callable[[MethodContext], Type]] = {
    "with_structured_output": models.structured,
    **dict.fromkeys((*templates.MAKERS, "partial"), models.prompt),
}


class PipelinePlugin(Plugin):
    """Checks pipelines built from lcel's classes, langchain-core's, or both."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._module_start = markers.ModuleStart(self.lookup_fully_qualified)
        consulted.begin()

    def set_modules(self, modules: dict[str, MypyFile]) -> None:
        super().set_modules(modules)
        consulted.meet(modules)

    def report_config_data(self, ctx: ReportConfigContext) -> str | None:
        """mypy checks a module again if this is not what it was when the module was cached."""
        return consulted.fingerprint(ctx.path, self.options)

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        """Or the type of a missing provider's model would hang on what other files import."""
        needs_base = survey.is_on(self.options) and providers.imports_a_provider(file)
        bases = (providers.CHAT_MODELS, providers.RETRIEVERS) if needs_base else ()
        return [(PRI_MED, each, -1) for each in bases]

    def get_type_analyze_hook(self, fullname: str) -> Callable[[AnalyzeTypeContext], Type] | None:
        is_due = fullname == "builtins.str" and not self._module_start.is_busy
        return self._module_start if is_due else None

    def get_customize_class_mro_hook(
        self, fullname: str
    ) -> Callable[[ClassDefContext], None] | None:
        return rows.promote_rows if fullname in rows.CLASSES else None

    def get_function_signature_hook(
        self, fullname: str
    ) -> Callable[[FunctionSigContext], FunctionLike] | None:
        return guard.signature_hook(
            building.BuildingHook() if library_name(fullname) in COMBINATORS else None
        )

    def get_function_hook(self, fullname: str) -> Callable[[FunctionContext], Type] | None:
        return guard.result_hook(FUNCTION_HOOKS.get(library_name(fullname)))

    def get_method_signature_hook(
        self, fullname: str
    ) -> Callable[[MethodSigContext], FunctionLike] | None:
        return guard.signature_hook(self._for_signature(fullname))

    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        return guard.result_hook(self._for_result(fullname))

    def _for_signature(self, fullname: str) -> Callable[[MethodSigContext], FunctionLike] | None:
        owner, _, name = fullname.rpartition(".")
        if fullname in results.SIGNATURES:
            return results.SIGNATURES[fullname]
        if name in RUNNING and self._class(owner, "CompiledStateGraph"):
            return graphs.called
        if name in RUNNING:
            return running.run if self._class(owner, "Runnable") else None
        if name in ("__or__", "__ror__") or f".{name}" in COMBINATORS:
            info = self._class(owner, "Runnable")
            return building.BuildingHook() if info and is_library_method(info, name) else None
        return None

    def _for_result(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        owner, _, name = fullname.rpartition(".")
        if name in FORMATTING:
            info = self._class(owner, "Runnable") or self._class(owner, "BaseMessagePromptTemplate")
            return models.formatted if info and is_library_method(info, name) else None
        if name in METHOD_HOOKS and self._class(owner, "Runnable"):
            return METHOD_HOOKS[name]
        return HOOKS_BY_FULL_NAME.get(fullname)

    def _class(self, fullname: str, base: str) -> TypeInfo | None:
        """The class of this name, if it has that base. A hook is named after the receiver's."""
        symbol = self.lookup_fully_qualified(fullname) if "." in fullname else None
        info = symbol and symbol.node
        return info if isinstance(info, TypeInfo) and library_base(info, base) else None


def plugin(mypy_version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    if mypy_version.startswith(("0.", "1.")):
        raise SystemExit(f"lcel.mypy needs mypy 2.0 or newer, but this is {mypy_version}.")
    return PipelinePlugin

"""Whether LangGraph gives a node its config. It goes by how the parameter is annotated."""

from mypy import nodes
from mypy.nodes import CallExpr
from mypy.types import (
    AnyType,
    Instance,
    TypeOfAny,
    UnionType,
    get_proper_type,
)

from lcel.mypy.algebra.names import RUNNING
from lcel.mypy.algebra.shapes import members
from lcel.mypy.pipelines.wording import describe
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import is_postponed, method_name


def unknown_annotation(checker: Checker, config: nodes.Argument) -> str | None:
    """The annotation, if it keeps the config from a function that cannot do without."""
    home = checker.sources.home(config)
    if not _is_missed(home, config):
        return None
    declared = get_proper_type(checker.declared_type(config.variable, home))
    # A postponed annotation is compared as text, and of unions only `Optional[...]` is known.
    is_other = is_postponed(home.module) and isinstance(config.type_annotation, UnionType)
    if isinstance(declared, AnyType):
        is_other |= declared.type_of_any == TypeOfAny.explicit
    else:
        is_other |= any(isinstance(each, Instance) for each in members(declared))
    return describe(checker, declared) if is_other else None


def _is_missed(home: Bindings, config: nodes.Argument) -> bool:
    """One with a default is not, if it is only handed on: nested calls inherit the config."""
    if config.kind.is_required():
        return True
    for mention in home.mentions(config.variable):
        call = home.control.parent(mention)
        if not isinstance(call, CallExpr) or method_name(call) not in RUNNING:
            return True
    return False

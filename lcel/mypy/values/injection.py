"""The parameters of a tool that LangChain fills in itself. It asks the model for the others."""

from typing import NamedTuple

from mypy import nodes
from mypy.types import Instance, UnionType, get_proper_type

from lcel.mypy.pipelines.functions import INJECTED
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import item_read
from lcel.mypy.values.kinds import is_config


class Filling(NamedTuple):
    """The `annotation` that gets a parameter filled in, and the `parts` that it then has."""

    annotation: str
    parts: tuple[str, ...]


FILLINGS = {
    "config": Filling("RunnableConfig", ("configurable",)),
    "runtime": Filling("ToolRuntime", ("context", "state", "store", "tool_call_id")),
}


def is_injected(parameter: nodes.Argument) -> bool:
    """Whether it is filled in by its name or its annotation."""
    annotation = str(parameter.type_annotation)
    is_named = parameter.variable.name in (*INJECTED, "callbacks", "self")
    return is_named or "Inject" in annotation or "ToolRuntime" in annotation


def annotation_needed(
    checker: Checker, tool: nodes.FuncDef, parameter: nodes.Argument
) -> str | None:
    """What a parameter lacks, if the tool uses it as though it were filled in and it is not."""
    variable = parameter.variable
    home = checker.sources.home(tool)
    filling = FILLINGS.get(variable.name)
    if filling is None or "Inject" in str(parameter.type_annotation):
        return None
    declared = get_proper_type(checker.declared_type(variable, home))
    mentions = home.mentions(variable)
    # LangChain does not look inside `RunnableConfig | None`.
    if isinstance(declared, UnionType) and is_config(declared):
        return filling.annotation if mentions else None
    # With no annotation at all, a `runtime` is filled in by its name.
    is_bare = variable.name == "config" and not parameter.type_annotation
    is_another = isinstance(declared, Instance) and declared.type.name != filling.annotation
    if not (is_bare or is_another):
        return None
    # A tool may have a `config` of its own, which it does want from the model.
    is_expected = any(_part_read(home, each) in filling.parts for each in mentions)
    return filling.annotation if is_expected else None


def _part_read(home: Bindings, name: nodes.Expression) -> str | None:
    """The key in `name["key"]` or `name.get("key")`, or else the attribute in `name.attribute`."""
    around = home.control.parent(name)
    call = around and home.control.parent(around)
    for owner, key in filter(None, (item_read(around), item_read(call))):
        if owner is name:
            return key
    return getattr(around, "name", None)

"""A subclass of one of LangChain's classes breaks its base's rules.

Tools, models, retrievers and parsers are pydantic models. So a field is given its default with an
annotation, and only declared fields can be set. Nor may a class lack a method that its base leaves
to it, or name a base before that base's own subclass.

Bad:

    from langchain_core.tools import BaseTool

    class Echo(BaseTool):
        name = "echo"
        description = "Say it again."

        def _run(self, text):
            return text

Good:

    from langchain_core.tools import BaseTool

    class Echo(BaseTool):
        name: str = "echo"
        description: str = "Say it again."

        def _run(self, text):
            return text
"""

from collections.abc import Iterator
from itertools import combinations

from mypy import nodes
from mypy.nodes import TypeInfo

from lcel.mypy.algebra.names import is_library_class, is_ours, library_base, library_name
from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.records import Problem
from lcel.mypy.syntax.calls import callee_name, tool_decorator
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.values.trace import Trace

RAISES = ("NotImplementedError", "PydanticUserError", "TypeError", "ValueError")
#: The bases that refuse an attribute which they have no field for.
STRICT = ("BaseTool", "BaseRetriever", "BaseLanguageModel", "BaseOutputParser")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if isinstance(node, nodes.ClassDef) and node.info.bad_mro:
        yield from _bases_out_of_order(node)
    elif isinstance(node, nodes.ClassDef) and _is_strict(node.info):
        yield from _unannotated_fields(node)
    elif isinstance(node, nodes.ClassDef) and library_base(node.info, "BaseCheckpointSaver"):
        yield from _half_a_saver(node)
    elif isinstance(node, nodes.AssignmentStmt):
        yield from _undeclared_field(trace, node.lvalues[0])
        yield from _hung_on_a_tool(trace, node.lvalues[0])
    elif isinstance(node, nodes.CallExpr):
        yield from _abstract(node)


def _is_strict(info: TypeInfo | None) -> bool:
    if not info or info.fallback_to_any:
        return False
    has_a_strict_base = any(library_name(base.fullname) in STRICT for base in info.mro[1:])
    return has_a_strict_base and info.has_base("pydantic.main.BaseModel")


def _bases_out_of_order(definition: nodes.ClassDef) -> Iterator[Problem]:
    bases = (getattr(each, "node", None) for each in definition.base_type_exprs)
    for first, later in combinations([each for each in bases if isinstance(each, TypeInfo)], 2):
        if first in later.mro and is_library_class(first):
            problem = f'"{later.name}" is a "{first.name}" already, and cannot come after it'
            yield Problem(definition, f"{problem}; keep only the last")


def _unannotated_fields(definition: nodes.ClassDef) -> Iterator[Problem]:
    for statement in definition.defs.body:
        if not isinstance(statement, nodes.AssignmentStmt) or statement.unanalyzed_type:
            continue
        name = getattr(statement.lvalues[0], "name", "_")
        inherited = (
            base.names[name].node for base in definition.info.mro[1:] if name in base.names
        )
        field = next(inherited, None)
        if isinstance(field, nodes.Var) and not field.is_classvar and not _is_no_field(name):
            yield Problem(statement, f'the field "{name}" needs an annotation, as in its base')


def _is_no_field(name: str) -> bool:
    return name.startswith(("_", "model_config"))


def _undeclared_field(trace: Trace, target: nodes.Expression) -> Iterator[Problem]:
    if not isinstance(target, nodes.MemberExpr) or _is_no_field(target.name):
        return
    info = trace.sources.home(target).owner(target.expr)
    if info is None or not _is_strict(info) or getattr(target.expr, "name", "") != "self":
        return
    own = [base for base in info.mro if not library_name(base.fullname)]
    users = [base for base in own if is_library_class(base)]
    if any(base.names.keys() & {"Config", "model_config", "__setattr__"} for base in users):
        return  # It may allow any.
    symbols = [base.names[target.name] for base in info.mro if target.name in base.names]
    if all(each.implicit for each in symbols):
        problem = f'"{plain(info.name)}" has no field "{target.name}"'
        yield Problem(target, f"{problem}; declare it in the class")


def _hung_on_a_tool(trace: Trace, target: nodes.Expression) -> Iterator[Problem]:
    """A function takes any attribute, but `@tool` has made it a model."""
    if not isinstance(target, nodes.MemberExpr) or _is_no_field(target.name):
        return
    function = trace.sources.symbol(target.expr)
    decorator = tool_decorator(function) if isinstance(function, nodes.Decorator) else None
    if decorator is None or callee_name(decorator.expr).startswith("lcel."):
        return
    tool = trace.checker.defined("langchain_core.tools.structured.StructuredTool")
    if tool and tool.get(target.name) is None:
        yield Problem(target, f'a tool has no field "{target.name}"; put it in its "metadata"')


def _half_a_saver(definition: nodes.ClassDef) -> Iterator[Problem]:
    """LangGraph's base raises in these methods, though it does not call them abstract."""
    info = definition.info
    if is_ours(info) or info.fallback_to_any:
        return
    for written, needed in (("put", "put_writes"), ("aput", "aput_writes")):
        definer = info.get_containing_type_info(needed)
        is_inherited = definer and library_name(definer.fullname) == "BaseCheckpointSaver"
        if is_inherited and _really_defines(definition, written):
            yield Problem(definition, f'a saver with "{written}" needs "{needed}" too')


def _really_defines(definition: nodes.ClassDef, name: str) -> bool:
    """A saver that is only async may have a `put` that just raises."""
    for method in definition.defs.body:
        if isinstance(method, nodes.FuncDef) and method.name == name:
            return not isinstance(method.body.body[-1], nodes.RaiseStmt)
    return name in definition.info.names


def _abstract(call: nodes.CallExpr) -> Iterator[Problem]:
    made = getattr(call.callee, "node", None)
    if not isinstance(made, TypeInfo) or not is_library_class(made) or made.fallback_to_any:
        return
    missing = [name for name, _ in made.abstract_attributes]
    if missing:
        yield Problem(call, f'"{plain(made.name)}" cannot be made, as it lacks {listing(missing)}')

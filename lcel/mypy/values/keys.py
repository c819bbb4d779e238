"""Reading a key of a dict whose keys are all known, such as a pipeline's or a graph's result."""

from collections.abc import Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.literals import literal_hash
from mypy.nodes import Expression, MemberExpr, StrExpr
from mypy.types import Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import library_name
from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.statements import item_read, method_name
from lcel.mypy.values.kinds import is_config, options
from lcel.mypy.values.trace import Trace
from lcel.mypy.values.type_tests import is_doubted


class KeyRead(NamedTuple):
    """It `is_optional` if the code asks whether the key is there, or tries another beside it."""

    owner: Expression
    held: Type
    key: str
    is_optional: bool
    is_changed: bool


def key_read_by(trace: Trace, node: nodes.Node) -> KeyRead | None:
    """`owner["key"]`, `owner.get("key")` or `"key" in owner`, if the owner is traced."""
    read = item_read(node) or _membership_test(node)
    if read is None or not isinstance(node, Expression):
        return None
    owner, key = read
    held = trace.type_of(owner)
    if held is None:
        return None
    home = trace.sources.home(node)
    is_tested = isinstance(node, nodes.IndexExpr) and key in home.keys_tested
    around = home.control.parent(node)
    has_another = isinstance(around, nodes.OpExpr) and around.op == "or"
    is_optional = is_tested or has_another or isinstance(node, nodes.ComparisonExpr)
    spelling = literal_hash(node)  # A call has none, and neither has an item whose index is one.
    is_set = spelling is not None and spelling in map(literal_hash, home.items_set)
    return KeyRead(owner, held, key, is_optional, is_set or owner in home.changed)


def _membership_test(node: nodes.Node) -> tuple[Expression, str] | None:
    match node:
        case nodes.ComparisonExpr(
            operators=["in" | "not in"], operands=[StrExpr(value=key), owner]
        ):
            return owner, key
    return None


def declared_state(trace: Trace, name: Expression) -> TypedDictType | None:
    """What a parameter `state` is declared as, for a function whose graph cannot be seen."""
    home = trace.sources.home(name)
    parameter = getattr(name, "node", None)
    if not isinstance(parameter, nodes.Var) or parameter.name != "state":
        return None
    if home.of(name) or is_doubted(home, name) or not home.uses_a_library:
        return None
    declared = get_proper_type(trace.checker.declared_type(parameter, home))
    return declared if isinstance(declared, TypedDictType) else None


def absent_keys(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    read = key_read_by(trace, node)
    if read is None or read.is_changed or is_config(read.held):
        return
    origins = (each.expr for each in trace.sources.follow(read.owner))
    if any(isinstance(each, MemberExpr) and each.name in ("state", "metadata") for each in origins):
        return  # These are declared with some of their keys, and anyone may add others.
    # LangGraph has keys of its own, such as `__interrupt__`, and names a hook's node `Class.hook`.
    if read.key.startswith("__") or "." in read.key:
        return
    rows = [each for each in options(read.held) if isinstance(each, TypedDictType)]
    if len(rows) < len(options(read.held)) or any(read.key in each.items for each in rows):
        return
    if any(map(_is_a_checkpoint, rows)) and _may_save_by_hand(trace.sources.home(node)):
        return  # A saver gives back whichever keys it was given.
    if trace.is_in_a_helper and not isinstance(node, nodes.IndexExpr):
        return  # It may serve other callers, whose results have that key.
    if isinstance(node, nodes.IndexExpr) and read.is_optional:
        return  # The test before it is reported.
    is_harmless = read.is_optional and _has_other_uses(trace, read)
    have = lacking(read.key, (key for each in rows for key in each.items))
    message = f'"{code(read.owner)}" has no key "{read.key}", but {have}'
    yield Problem(node, message, is_warning=is_harmless)


def _is_a_checkpoint(row: TypedDictType) -> bool:
    return library_name(row.fallback.type.fullname) == "Checkpoint"


def _may_save_by_hand(home: Bindings) -> bool:
    """Any `put` counts, since a saver is often passed around untyped."""
    return any(method_name(call) in ("put", "aput") for call in home.calls)


def _has_other_uses(trace: Trace, read: KeyRead) -> bool:
    """Whether anything else is done with the dict than to look for this key."""
    home = trace.sources.home(read.owner)
    if not isinstance(read.owner, nodes.NameExpr):
        return True
    setters = [each.target for each in home.of(read.owner)]
    for use in home.mentions(read.owner.node):
        around = home.control.parent(use)
        other = key_read_by(trace, around) if around else None
        if use not in setters and (other is None or other.key != read.key):
            return True
    return False

"""Whether a call gives what a pipeline or a graph demands of it: a way to await, and a config."""

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.names import CONFIGS, RUNNING, library_name
from lcel.mypy.algebra.phrases import lacks_setting, suggestion
from lcel.mypy.pipelines.summary import Demands
from lcel.mypy.pipelines.walk import Walk
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker

#: A function with such a parameter may be a node or a tool of another module's graph.
OF_STEPS = ("state", "config", "runtime")


def meets(walk: Walk, call: Call, demands: Demands) -> None:
    name = label(call.receiver or call.expr)
    if demands.async_step and not call.name.startswith("a"):
        problem = f'has the async step "{demands.async_step}", which {call.name} cannot run'
        walk.blame(call.expr, "async-under-sync", f"{name} {problem}; use a{call.name}")
    if demands.settings and not call.is_spread and is_outermost(walk.checker, call.expr):
        given = settings(walk.checker, call.argument("config", 1))
        for key in demands.settings:
            if given is not None and key not in given:
                walk.blame(call.expr, "missing-setting", lacks_setting(name, key, given))


def misspells(walk: Walk, config: Expression | None) -> bool:
    """Blame a key of a config that is nearly a real one. Any other may be meant as a setting."""
    info = walk.checker.defined(*CONFIGS)
    before = len(walk.problems)
    known = info.typeddict_type.items if info and info.typeddict_type else {}
    for key, value in ((config and literals.keyed(walk.checker, config)) or {}).items():
        if config and key and key not in known and (near := suggestion(key, known, likeness=0.85)):
            where = value if walk.checker.resolve(config) is config else config
            walk.blame(where, "wrong-keyword", f'a config has no key "{key}"{near}')
    return len(walk.problems) > before


def settings(checker: Checker, config: Expression | None) -> list[str] | None:
    """The keys of a config and of its `configurable`, if the source spells out all of them."""
    outer = literals.keyed(checker, config) if config else {}
    inner = (
        literals.keyed(checker, outer["configurable"]) if outer and "configurable" in outer else {}
    )
    if outer is None or inner is None or None in outer or None in inner:
        return None
    return [*filter(None, [*outer, *inner])]


def is_outermost(checker: Checker, expr: Expression) -> bool:
    """Whether a call is made outside any run, whose config it would inherit.

    It is if it stands among the module's own statements, or in a function that only they call.
    To `lcel check`, a function that nothing in its module uses is as good, unless it may be a step.
    """
    home = checker.bindings
    seen: set[nodes.FuncItem | None] = set()
    pending = [expr]
    while pending:
        function = home.control.function_around(pending.pop())
        if function in seen:
            continue
        seen.add(function)
        if function is None:
            continue
        calls = home.calls_of(function) if isinstance(function, nodes.FuncDef) else []
        if function.name in RUNNING:
            return False
        if not calls and not (checker.is_surveying() and _is_an_entry(home, function)):
            return False
        pending += calls
    return True


def _is_an_entry(home: Bindings, function: nodes.FuncItem) -> bool:
    if not isinstance(function, nodes.FuncDef) or home.uses_of(function):
        return False
    if any(each.variable.name in OF_STEPS for each in function.arguments):
        return False
    around = home.control.parent(function)
    decorators = around.decorators if isinstance(around, nodes.Decorator) else []
    named = (getattr(each, "callee", each) for each in decorators)
    return not any(library_name(getattr(each, "fullname", "")) for each in named)

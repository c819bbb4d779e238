"""A step's shape as a graph."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from lcel.base.config import RunnableConfig, Scope, resolve_config, with_defaults
from lcel.combinators.binding import RunnableBinding
from lcel.combinators.configurable import Configurable
from lcel.combinators.each import RunnableEach
from lcel.combinators.parallel import RunnableParallel
from lcel.combinators.rate_limit import RateLimit
from lcel.combinators.recovery import RunnableRetry, RunnableWithFallbacks
from lcel.combinators.results import OnTrack, RunnableRecover, RunnableResult
from lcel.combinators.routing import RouterRunnable, RunnableBranch
from lcel.combinators.rows import RunnableAssign, RunnablePassthrough
from lcel.combinators.sequence import RunnableSequence
from lcel.core.combinator import Combinator, Layer
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import children, shape, steps_in
from lcel.describe.annotations import Annotation, label
from lcel.describe.graph import Graph, short_name
from lcel.describe.inside import overrides, wrapped
from lcel.describe.labels import Carried
from lcel.describe.parts import Node
from lcel.describe.signatures import item_type
from lcel.describe.types import gives, takes


class _Part(NamedTuple):
    """What a step added to the graph: where data enters and leaves, and its type on leaving."""

    entry: Node
    exit: Node
    output: Annotation


class _Arm(NamedTuple):
    """A step beside others: the condition on which it runs, and the key that it fills, if any."""

    step: Runnable
    when: str | None = None
    key: str | None = None


def graph_of(step: Runnable, config: RunnableConfig | None) -> Graph:
    graph = Graph()
    scope = resolve_config(config)
    given = takes(step, scope)
    start = graph.add_node(None, name=_name(step, "Input"))
    # Not `_add`, which would ask a subclass's `get_graph`, and that may be what has called us.
    part = _Part(*_ends(graph, step, scope, given), gives(step, scope, given))
    end = graph.add_node(None, name=_name(step, "Output"))
    graph.add_edge(start, part.entry, _carried(given))
    graph.add_edge(part.exit, end, _carried(part.output))
    if part.entry.data is None:  # A fork is an input already, and a join an output.
        graph.trim_first_node()
    if part.exit.data is None:
        graph.trim_last_node()
    return graph


def _add(graph: Graph, step: Runnable, scope: Scope, given: Annotation) -> _Part:
    own = overrides(step, "get_graph")
    ends = _embedded(graph, step, scope) if own else _ends(graph, step, scope, given)
    return _Part(*ends, gives(step, scope, given))


def _fanned(
    graph: Graph, step: Runnable, scope: Scope, arms: Iterable[_Arm], given: Annotation
) -> tuple[Node, Node]:
    """Add a fork, each arm, and a join. `given` is what each arm gets."""
    fork = graph.add_node(None, name=_name(step, "Input"))
    parts = [(arm, _add(graph, arm.step, scope, given)) for arm in arms]
    join = graph.add_node(None, name=_name(step, "Output"))
    for arm, part in parts:
        graph.add_edge(fork, part.entry, arm.when or _carried(given), arm.when is not None)
        graph.add_edge(part.exit, join, _carried(part.output, arm.key))
    if not parts:
        graph.add_edge(fork, join)
    return fork, join


def _ends(graph: Graph, step: Runnable, scope: Scope, given: Annotation) -> tuple[Node, Node]:
    """Add the nodes of `step`, and give the first and the last."""
    fanned = partial(_fanned, graph, step, scope)
    match step:
        case RunnableSequence():
            first = last = _add(graph, step.first, scope, given)
            for each in step.steps[1:]:
                part = _add(graph, each, scope, last.output)
                graph.add_edge(last.exit, part.entry, _carried(last.output))
                last = part
            return first.entry, last.exit
        case RunnableParallel():
            return fanned(_keyed(step.steps__), given)
        case RunnableAssign():
            return fanned([*_keyed(step.mapper.steps__), _Arm(RunnablePassthrough())], given)
        case RunnableBranch():
            numbered = enumerate(step.branches, 1)
            arms = [_Arm(arm, _condition(test, n)) for n, (test, arm) in numbered]
            return fanned([*arms, _Arm(step.default, "else")], given)
        case RouterRunnable():
            return fanned([_Arm(route, f"key {k!r}") for k, route in step.runnables.items()], Any)
        case RunnableEach():
            return fanned([_Arm(step.bound, "each item")], item_type(given))
        case RunnableWithFallbacks():
            parts = [_add(graph, each, scope, given) for each in step.runnables]
            join = graph.add_node(None, name=_name(step, "Output"))
            for part in parts:
                graph.add_edge(part.exit, join, _carried(part.output))
            for failed, fallback in pairwise(parts):
                when = f"fallback{_on(step.exceptions_to_handle)}"
                graph.add_edge(failed.exit, fallback.entry, when, conditional=True)
            return parts[0].entry, join
        case OnTrack():
            track = f"Failure{_on(step.errors)}" if isinstance(step, RunnableRecover) else "Success"
            return fanned([_Arm(step.step, track), _Arm(RunnablePassthrough(), "else")], Any)
        case Layer():
            entry, exit, _ = _add(graph, step.bound, scope, given)
            name = short_name(step.get_name())
            if entry is exit:
                return _marked(graph, entry, exit, name, _settings(step))
            box = graph.add_node(step, name=name)
            graph.add_edge(box, entry, _settings(step) or None)
            return box, exit
        case Combinator() if children(step):
            fields = shape(step).items()
            arms = [_Arm(each, when=key) for key, value in fields for each in steps_in(value)]
            return fanned(arms, Any)  # Only its own code knows which of them run, and on what.
        case RunnableResult():
            part = _add(graph, step.bound, scope, given)
            box = graph.add_node(step, name="as_result")
            graph.add_edge(part.exit, box, _carried(part.output))
            return part.entry, box
        case RunnableBinding() | Configurable():
            inner, inner_scope = wrapped(step, scope)
            entry, exit, _ = _add(graph, inner, inner_scope, given)
            if isinstance(step, RunnableRetry):
                policy = f"{step.max_attempt_number} attempts{_on(step.retry_exception_types)}"
                entry, exit = _marked(graph, entry, exit, "retry", policy)
            if entry is exit and isinstance(step, RunnableBinding) and "run_name" in step.config:
                entry = exit = _redrawn(graph, entry, name=step.config["run_name"])
            return entry, exit
    box = graph.add_node(step)
    return box, box


def _embedded(graph: Graph, step: Runnable, scope: Scope) -> tuple[Node, Node]:
    """A step that draws itself: a state graph, or one of LangChain's."""
    own = step.get_graph(with_defaults(scope))
    own.trim_first_node()
    own.trim_last_node()
    first = own.first_node()
    last = own.last_node()
    if first is None or last is None:  # With no one entry and exit to join up, it is one box.
        box = graph.add_node(step)
        return box, box
    copies = {}
    for id, node in own.nodes.items():
        data = node.data if is_runnable(node.data) else None
        copies[id] = graph.add_node(data, name=node.name)
    for edge in own.edges:
        graph.add_edge(copies[edge.source], copies[edge.target], edge.data, edge.conditional)
    return copies[first.id], copies[last.id]


def _marked(graph: Graph, entry: Node, exit: Node, kind: str, settings: str) -> tuple[Node, Node]:
    """Show a wrapper on the one node inside it, or else as an edge around all of them."""
    if entry is exit:
        marked = _redrawn(graph, entry, metadata={**(entry.metadata or {}), kind: settings})
        return marked, marked
    graph.add_edge(exit, entry, f"{kind}: {settings}", conditional=True)
    return entry, exit


def _settings(step: Runnable) -> str:
    """Only what is plain: a cache's contents, say, have no place in a drawing."""
    fields = {
        key: value
        for key, value in shape(step).items()
        if isinstance(value, int | float | RateLimit)
    }
    return ", ".join(f"{key}={value!r}" for key, value in fields.items())


def _redrawn(graph: Graph, node: Node, **changes: object) -> Node:
    graph.nodes[node.id] = node.copy(**changes)
    return graph.nodes[node.id]


def _keyed(steps: Mapping[str, Runnable]) -> list[_Arm]:
    return [_Arm(step, key=str(key)) for key, step in steps.items()]


def _name(step: Runnable, suffix: str) -> str:
    return short_name(step.get_name(suffix))


def _carried(annotation: Annotation, key: str | None = None) -> Carried | None:
    kind = textwrap.shorten(label(annotation), 48, placeholder=" ...")
    if key is not None:
        return Carried(f"{key}: {kind}")
    return None if annotation is Any else Carried(kind)


def _condition(test: Runnable, number: int) -> str:
    return f"if {test.name or f'condition {number}'}"


def _on(errors: object) -> str:
    if not isinstance(errors, tuple) or errors == (Exception,):
        return ""
    return f" on {', '.join(error.__name__ for error in errors)}"

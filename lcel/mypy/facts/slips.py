"""Keys that are written under the wrong name. That is one bug, though two rules see it."""

from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.facts.records import Graph, Update


def meant_by(graph: Graph, update: Update, key: str) -> list[str]:
    """The declared keys for which an undeclared one may stand: they are read, and never written."""
    awaited = [each for each in graph.channels if _is_read_in_vain(graph, each)]
    is_all_dropped = not update.has_state and not update.writes.keys() & graph.channels.keys()
    return [each for each in awaited if is_all_dropped or suggestion(key, [each], likeness=0.6)]


def misnamed_keys(graph: Graph) -> set[str]:
    """The declared keys that a node seems to write under another name."""
    found: set[str] = set()
    for node in graph.nodes:
        for way in node.step.exits:
            for key in way.update.writes.keys() - graph.channels.keys():
                found.update(meant_by(graph, way.update, key))
    return found


def _is_read_in_vain(graph: Graph, key: str) -> bool:
    if graph.channels[key].has_default or not graph.is_read(key):
        return False
    updates = [way.update for node in graph.nodes for way in node.step.exits]
    if any(key in each.writes for each in updates):
        return False
    inputs = [run.given.update for run in graph.runs if run.given]
    if not inputs:  # No call is in sight, so any dict of the module may be the input.
        return key not in graph.keys_given
    return not any(each.may_write(key) for each in inputs)

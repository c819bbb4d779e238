"""A key is written a value of another type than the state declares.

Nothing checks a `TypedDict` as the graph runs, so this is a warning if every reader takes the value
for what it is. It is an error if a reader then fails, if the key's reducer cannot join the two, or
if the state is a pydantic model that cannot convert it. `Overwrite` goes past a reducer.

Bad:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    def note(state):
        return {"log": "seen"}

    builder = StateGraph(State).add_node(note).add_edge(START, "note")
    builder.compile().invoke({"log": []})

Good:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    def note(state):
        return {"log": ["seen"]}

    builder = StateGraph(State).add_node(note).add_edge(START, "note")
    builder.compile().invoke({"log": []})
"""

from collections.abc import Iterator
from typing import NamedTuple

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Channel, Graph, Problem, Reducer, Where, Write

IS_A_TYPE_ERROR = True
RAISES = ("TypeError", "ValidationError")


class Writer(NamedTuple):
    """A node, or for a call's input `START`, and where it is added or called."""

    node: str
    label: str
    where: Where


def check(graph: Graph) -> Iterator[Problem]:
    for node in graph.nodes:
        writer = Writer(node.name, node.step.label, node.step.where)
        for way in node.step.exits:
            for write in way.update.writes.values():
                yield from _problems(graph, writer, write)
    for run in graph.runs:
        if run.given:
            for write in run.given.update.writes.values():
                yield from _problems(graph, Writer(START, "the input", run.where), write)


def _problems(graph: Graph, writer: Writer, write: Write) -> Iterator[Problem]:
    channel = graph.channels.get(write.key)
    if channel is None:
        return
    label = writer.label
    key = write.key
    if write.value.kind == "pending":
        message = f'{label} writes a coroutine to key "{key}"; await it first'
        yield Problem(write.where, message, writer.where)
    if _adds_dicts(channel, write):
        problem = f'writes a dict to key "{key}", whose reducer cannot add dicts'
        yield Problem(write.where, f"{label} {problem}; use operator.or_", writer.where)
    if _may_take(graph, channel, write):
        return
    message = f'{label} writes "{write.value}" to key "{key}", which is "{channel.type}"'
    if consequence := _consequence(graph, channel, writer.node, write):
        yield Problem(write.where, f"{message}; {consequence}", writer.where)
    else:
        yield Problem(write.where, message, writer.where, is_warning=True)


def _adds_dicts(channel: Channel, write: Write) -> bool:
    if channel.reducer is not Reducer.ADD or write.overwrites:
        return False
    is_a_counter = str(channel.type).startswith("Counter")
    return channel.type.kind == write.value.kind == "dict" and not is_a_counter


def _is_the_last_step(graph: Graph, node: str) -> bool:
    """A state is validated as a step is given it, and not as it leaves the graph."""
    is_routed = any(router.source.name == node for router in graph.routers)
    return node != START and not is_routed and not Flow(graph).after(node)


def _may_take(graph: Graph, channel: Channel, write: Write) -> bool:
    value = write.value
    if channel.reducer in (Reducer.MESSAGES, Reducer.UNKNOWN) and not write.overwrites:
        return True  # It may take something else than the key holds, as `add_messages` takes text.
    if value.kind == "none":
        # Programs clear a key with None whatever its annotation says, but nothing adds to None.
        return channel.reducer is not Reducer.ADD or write.overwrites
    # pydantic makes a model of a dict, and a number or an enum's member of a text.
    is_converted = value.kind in ("dict", "text", "number") and channel.type.kind in ("", "number")
    is_converted |= value.kind == "text" and channel.type.is_an_enum
    return (graph.state.validates and is_converted) or value.fits(channel.type)


def _consequence(graph: Graph, channel: Channel, node: str, write: Write) -> str | None:
    kinds = write.value.kind, channel.type.kind
    are_unlike = all(kinds) and kinds[0] != kinds[1]
    if are_unlike and channel.reducer is not Reducer.NONE and not write.overwrites:
        return "its reducer cannot join the two"
    if are_unlike and graph.state.validates and not _is_the_last_step(graph, node):
        return "pydantic refuses that"
    if node == START and any(each.step.may_write(write.key) for each in graph.nodes):
        return None  # It may only hold the place until a node writes the key.
    if misuse := graph.misuse_of([node], write):
        return misuse
    if kinds != ("message", "text") or not graph.is_read(write.key):
        return None
    anyone = [START, *(each.name for each in graph.nodes)]
    if graph.misuse_of(anyone, write._replace(value=channel.type)):
        return None  # A text would make a reader fail, so that reader knows it for a message.
    return 'what reads it gets all its fields; its text is ".text"'

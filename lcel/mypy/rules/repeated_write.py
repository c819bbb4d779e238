"""A node hands back what a key already holds, and the key's reducer adds it again.

With `operator.add`, an update holds only what is new. `add_messages` merges by id, so it repeats
nothing, but to write a part of the chat drops nothing either. To replace the value, write
`Overwrite(value)`.

Bad:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    def note(state):
        return {"log": state["log"] + ["seen"]}

    builder = StateGraph(State).add_node(note).add_edge(START, "note")
    assert builder.compile().invoke({"log": ["sent"]})["log"] == ["sent", "seen"]

Good:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    def note(state):
        return {"log": ["seen"]}

    builder = StateGraph(State).add_node(note).add_edge(START, "note")
    assert builder.compile().invoke({"log": ["sent"]})["log"] == ["sent", "seen"]
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem, Reducer, Step, Update


def check(graph: Graph) -> Iterator[Problem]:
    adding = [key for key, each in graph.channels.items() if each.reducer is Reducer.ADD]
    for step in (node.step for node in graph.nodes):
        if step.sees is None:
            continue  # What a `Send` gives it is not the state.
        for way in step.exits:
            for key in adding:
                yield from _repeats(graph, step, way.update, key)
            yield from _shortened_chats(graph, step, way.update)


def _shortened_chats(graph: Graph, step: Step, update: Update) -> Iterator[Problem]:
    for key, write in update.writes.items():
        reducer = graph.channels[key].reducer if key in graph.channels else None
        if write.shortens_key and reducer in (Reducer.ADD, Reducer.MESSAGES):
            problem = f'writes a part of key "{key}", but its reducer keeps the rest too'
            yield Problem(write.where, f"{step.label} {problem}; write Overwrite(...)", step.where)


def _repeats(graph: Graph, step: Step, update: Update, key: str) -> Iterator[Problem]:
    write = update.writes.get(key)
    if write and write.repeats_key:
        problem = f'writes all of key "{key}" again, and its reducer adds that to what is there'
        yield Problem(write.where, f"{step.label} {problem}; write only what is new", step.where)
    is_shown = step.sees is not None and key in step.sees.channels
    # To lcel, a list that comes back unchanged is no write.
    if update.has_state and is_shown and write is None and not graph.is_lcels:
        problem = f'returns the whole state, so the reducer of key "{key}" doubles it'
        message = f"{step.label} {problem}; return only what changes"
        yield Problem(update.where, message, step.where, is_warning=not _is_filled(graph, key))


def _is_filled(graph: Graph, key: str) -> bool:
    """Whether anything shows that the key is ever more than empty."""
    written = any(key in way.update.writes for each in graph.nodes for way in each.step.exits)
    return written or key in graph.keys_read or key in graph.keys_given

"""A cached node gives one user's result to no other."""

import threading
import weakref
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest

from lcel import RunnableLambda
from lcel.graph import (
    START,
    CachePolicy,
    InMemoryCache,
    InMemorySaver,
    StateGraph,
    get_config,
    get_runtime,
)
from lcel.graph.storage import caches
from tests.graph.support import Box, State


def cached(node, cache, **policy):
    graph = StateGraph(Box).add_node("node", node, cache_policy=CachePolicy(**policy))
    return graph.add_edge(START, "node").compile(cache=cache)


@pytest.mark.parametrize("policy", [{}, {"key_func": lambda state: state["held"]}])
def test_the_key_has_the_context_and_the_config_but_not_the_thread(policy):
    @dataclass
    class Context:
        user: str
        lock: object

    def node(state):
        ran.append((get_runtime().context.user, get_config()["configurable"]["plan"]))

    ran, lock = [], threading.Lock()
    app, askers = cached(node, InMemoryCache(), **policy), [("a", 1), ("b", 1), ("a", 2)]
    for thread, (user, plan) in enumerate(2 * askers):
        app.invoke({"held": 0}, {"thread_id": thread, "plan": plan}, context=Context(user, lock))
    assert ran == askers


def in_a_module(word):
    exec("def answer(state): return {'held': __name__}", names := {"__name__": word})
    return names["answer"]


def say(word, state):
    return {"held": word}


class Speaker:
    def __init__(self, word):
        self.word = word

    def answer(self, state):
        return {"held": self.word}


@dataclass(slots=True)
class Tenant:
    word: str


def reading(settings, read):
    return lambda state: {"held": read(settings)}


@pytest.mark.parametrize(
    "make",
    [
        in_a_module,
        lambda word: RunnableLambda(dict) | in_a_module(word),
        lambda word: lambda state: {"held": word},
        lambda word: partial(say, word),
        lambda word: Speaker(word).answer,
        lambda word: reading({"tenant": {"word": word}}, lambda held: held["tenant"]["word"]),
        lambda word: reading([word], min),
        lambda word: reading({word}, min),
        lambda word: reading(Path(word), str),
        lambda word: reading(Speaker(word), lambda held: held.word),
        lambda word: reading(Tenant(word), lambda held: held.word),
    ],
)
def test_nodes_of_one_name_do_not_share_results(make):
    cache, words = InMemoryCache(), ["hello", "bonjour"]
    assert [cached(make(word), cache).invoke({"held": 0})["held"] for word in words] == words
    [again] = cached(make("hello"), cache).stream({"held": 0})
    assert again["__metadata__"] == {"cached": True}


def test_an_expired_entry_is_let_go_though_nobody_asks_for_it(monkeypatch):
    class Result:
        def __deepcopy__(self, memo):
            return self

    cache, result = InMemoryCache(), Result()
    monkeypatch.setattr(caches.time, "monotonic", lambda: 0)
    cache.set("node", "old", result, ttl=1)
    cache.set("node", "renewed", 1, ttl=1)
    cache.set("node", "renewed", 2, ttl=9)
    kept, result = weakref.ref(result), None
    monkeypatch.setattr(caches.time, "monotonic", lambda: 2)
    assert (cache.get("node", "renewed"), kept()) == (2, None)


def test_a_cached_node_that_hands_a_list_back_does_not_double_it():
    graph = StateGraph(State).add_node("node", lambda state: {**state}, cache_policy=CachePolicy())
    app = graph.add_edge(START, "node").compile(cache=InMemoryCache())
    assert [app.invoke({"log": ["in"]}) for _ in range(2)] == [{"log": ["in"]}] * 2


@pytest.mark.parametrize("levels", [0, 1])
def test_what_a_subgraph_remembers_of_one_thread_reaches_no_other(levels):
    def note(state):
        return {"log": [state["held"]]}

    def around(node):
        return StateGraph(Box).add_node("node", node).add_edge(START, "node").compile(True)

    class Notes(Box, State): ...

    memory = StateGraph(Notes).add_node(note).add_edge(START, "note").compile(checkpointer=True)
    node = RunnableLambda(lambda state: {"held": memory.invoke(state)["log"]})
    graph = StateGraph(Box).add_edge(START, "node")
    graph = graph.add_node("node", around(node) if levels else node, cache_policy=CachePolicy())
    app = graph.compile(InMemorySaver(), cache=InMemoryCache())
    app.invoke({"held": "ada's card"}, {"thread_id": "ada"})
    assert app.invoke({"held": "hi"}, {"thread_id": "ada"})["held"] == ["ada's card", "hi"]
    assert app.invoke({"held": "hi"}, {"thread_id": "bob"})["held"] == ["hi"]

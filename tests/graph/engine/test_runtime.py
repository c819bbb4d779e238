"""What a node gets besides state: run context, a result cache and a shared store."""

import asyncio
import threading
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import NamedTuple, TypedDict

import pytest

from lcel import RunnableConfig
from lcel.graph import (
    START,
    CachePolicy,
    InMemoryCache,
    InMemorySaver,
    InMemoryStore,
    PostgresStore,
    Runtime,
    SqliteStore,
    StateGraph,
    get_config,
    get_runtime,
    get_store,
)
from tests.graph.support import ONE, in_a_row
from tests.graph.support import State as Log
from tests.support import PATIENCE

NOTES = ("notes",)


class State(TypedDict, total=False):
    text: str
    reply: str


class Context(NamedTuple):
    user: str


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "memory":
        yield InMemoryStore()
    elif request.param == "postgres":
        with PostgresStore.from_conn_string(request.getfixturevalue("postgres_url")) as opened:
            yield opened
    else:
        with SqliteStore.from_conn_string(str(tmp_path / "store.db")) as opened:
            yield opened


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1e9, time=lambda: clock.now, monotonic=lambda: clock.now)
    monkeypatch.setattr("lcel.graph.storage.sql_store.time", clock)
    monkeypatch.setattr("lcel.graph.storage.caches.time", clock)
    return clock


def only(node, **options):
    graph = StateGraph(State, context_schema=Context)
    return graph.add_node("only", node, **options).add_edge(START, "only")


def cached_shout(policy):
    ran = []

    def shout(state):
        ran.append(state["text"])
        return {"reply": state["text"].upper()}

    return only(shout, cache_policy=policy).compile(cache=InMemoryCache()), ran


def keys(items):
    return sorted(item.key for item in items)


def test_a_node_that_asks_for_the_runtime_gets_the_context_of_its_run():
    def greet(state, runtime: Runtime[Context]):
        runtime.stream_writer(f"greeting {runtime.context.user}")
        return {"reply": f"{state['text']} {runtime.context.user}"}

    app, hi = only(greet).compile(), {"text": "hi"}
    assert app.invoke(hi, context=Context("ada")) == {"text": "hi", "reply": "hi ada"}
    assert asyncio.run(app.ainvoke(hi, context=Context("bob")))["reply"] == "hi bob"
    progress = app.stream(hi, context=Context("cy"), stream_mode="custom")
    assert list(progress) == ["greeting cy"]


def test_a_node_that_asks_for_the_config_gets_it():
    def tone(state, config: RunnableConfig):
        return {"reply": config["configurable"]["tone"]}

    app = only(tone).compile()
    assert app.invoke({"text": ""}, {"configurable": {"tone": "dry"}})["reply"] == "dry"


def test_a_cached_node_runs_once_per_distinct_input_until_cleared():
    app, ran = cached_shout(CachePolicy())
    assert [app.invoke({"text": t})["reply"] for t in "aba"] == ["A", "B", "A"]
    assert ran == ["a", "b"]
    app.clear_cache()
    app.invoke({"text": "a"})
    assert ran == ["a", "b", "a"]


def test_a_cache_policy_can_choose_the_key_and_a_lifetime_in_seconds(clock):
    app, ran = cached_shout(CachePolicy(key_func=lambda s: s["text"].lower()))
    app.invoke({"text": "hi"})
    assert app.invoke({"text": "Hi"}) == {"text": "Hi", "reply": "HI"}
    assert ran == ["hi"]

    app, ran = cached_shout(CachePolicy(ttl=1))
    app.invoke({"text": "hi"})
    clock.now += 1.1
    app.invoke({"text": "hi"})
    assert ran == ["hi", "hi"]


def test_a_store_puts_gets_replaces_and_deletes(store):
    home = ("users", "ada")
    assert store.get(home, "prefs") is None
    store.put(home, "prefs", {"tea": "green", "milk": False})
    store.put(home, "prefs", {"tea": "black"})
    item = store.get(home, "prefs")
    assert (item.namespace, item.key, item.value) == (home, "prefs", {"tea": "black"})
    assert store.get(("users", "bob"), "prefs") is None
    store.delete(home, "prefs")
    assert store.get(home, "prefs") is None


def test_a_store_searches_by_namespace_prefix_with_filters_and_pages(store):
    store.put(("users", "ada", "notes"), "a", {"kind": "todo"})
    store.put(("users", "ada", "notes"), "b", {"kind": "done"})
    store.put(("users", "bob"), "c", {"kind": "todo"})
    store.put(("teams",), "d", {"kind": "todo"})

    assert keys(store.search(("users", "ada"))) == ["a", "b"]
    assert keys(store.search(("users",), filter={"kind": "todo"})) == ["a", "c"]
    pages = [store.search(("users",), limit=2, offset=n) for n in (0, 2)]
    assert [len(page) for page in pages] == [2, 1]
    assert keys([*pages[0], *pages[1]]) == ["a", "b", "c"]
    assert sorted(store.list_namespaces(prefix=("users",))) == [
        ("users", "ada", "notes"),
        ("users", "bob"),
    ]
    assert sorted(store.list_namespaces(max_depth=1)) == [("teams",), ("users",)]


def test_the_store_is_shared_between_threads(store):
    def remember(state, runtime: Runtime[Context]):
        shelf = ("memories", runtime.context.user)
        runtime.store.put(shelf, state["text"], {"said": True})
        return {"reply": ",".join(keys(runtime.store.search(shelf)))}

    app = only(remember).compile(checkpointer=InMemorySaver(), store=store)

    def tell(user, thread, text):
        config = {"configurable": {"thread_id": thread}}
        return app.invoke({"text": text}, config, context=Context(user))["reply"]

    assert tell("ada", "monday", "cats") == "cats"
    assert tell("bob", "tuesday", "dogs") == "dogs"
    assert tell("ada", "friday", "tea") == "cats,tea"


def test_items_expire_after_the_default_lifetime_unless_given_their_own(clock):
    store = InMemoryStore(ttl={"default_ttl": 1})
    store.put(NOTES, "hour", {"n": 1}, ttl=60)
    store.put(NOTES, "forever", {"n": 2}, ttl=None)
    store.put(("other",), "brief", {"n": 3})
    clock.now += 61
    assert store.get(("other",), "brief") is None
    assert (keys(store.search(())), store.list_namespaces()) == (["forever", "hour"], [NOTES])
    assert [store.sweep_ttl(), store.sweep_ttl()] == [1, 0]


@pytest.mark.parametrize("renews", [True, False])
def test_reading_an_item_renews_its_lifetime_unless_told_not_to(clock, renews):
    store = InMemoryStore(ttl={"default_ttl": 1, "refresh_on_read": renews})
    for key in ("default", "renewed", "peeked"):
        store.put(NOTES, key, {})
    clock.now += 40
    store.get(NOTES, "default")
    store.get(NOTES, "renewed", refresh_ttl=True)
    store.get(NOTES, "peeked", refresh_ttl=False)
    clock.now += 40
    assert keys(store.search(NOTES)) == ["default"] * renews + ["renewed"]


def test_the_sweeper_sweeps_until_the_store_is_closed(tmp_path, monkeypatch):
    swept = threading.Event()
    with SqliteStore.from_conn_string(
        tmp_path / "db", ttl={"sweep_interval_minutes": 1e-4}
    ) as store:
        monkeypatch.setattr(store, "sweep_ttl", swept.set)
        store.start_ttl_sweeper()
        assert swept.wait(PATIENCE)
    assert "lcel-sweeper" not in [each.name for each in threading.enumerate()]


def test_a_label_is_text_whatever_is_in_it(store):
    labels = ["a", "a.b", "a%", 'a", "b', "a_", "A", "潮", "a~"]
    for label in labels:
        store.put((label, "x"), "k", {"label": label})
    for label in labels:
        assert [item.value["label"] for item in store.search((label,))] == [label]


def test_a_filter_compares_and_looks_inside(store):
    for n in range(4):
        store.put(NOTES, str(n), {"n": n, "about": {"odd": n % 2 == 1}})
    store.put(NOTES, "bare", {})
    assert keys(store.search(NOTES, filter={"n": {"$gte": 1, "$lt": 3}})) == ["1", "2"]
    assert keys(asyncio.run(store.asearch(NOTES, filter={"about": {"odd": True}}))) == ["1", "3"]
    assert keys(store.search(NOTES, filter={"about": {}})) == ["0", "1", "2", "3"]
    store.put(NOTES, "odd one", {"n": Decimal("NaN")})
    assert keys(store.search(NOTES, filter={"n": {"$gt": 2}})) == ["3"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda store: store.put("notes", "k", {}), r"\('notes',\)"),
        (lambda store: store.put(NOTES, "k", "text"), "is a dict"),
        (lambda store: store.put(NOTES, "k", {}, ttl=0), "minutes above 0"),
        (lambda store: store.put(NOTES, "k", {"f": print}), r"'k', at \['f'\]"),
        (lambda store: store.search(NOTES, filter={"n": {"$in": [1]}}), "has the test '.in'"),
        (lambda store: InMemoryStore(ttl={"ttl": 1}), "default_ttl"),
    ],
)
def test_a_store_refuses_what_it_cannot_keep(store, mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(store)
    assert store.search(()) == []


def test_a_subgraph_has_its_parents_context_and_store(store):
    def inner(state, runtime, store):
        return {"reply": f"{runtime.context.user} {store is runtime.store is not None}"}

    app = only(only(inner).compile()).compile(store=store)
    assert app.invoke({}, context={"user": "ada"}) == {"reply": "ada True"}


def test_a_helper_inside_a_node_finds_the_config_the_store_and_the_context():
    @dataclass
    class Who:
        name: str

    def node(state):
        get_store().put(("seen",), "k", {"by": get_runtime(Who).context.name})
        return {"log": [get_config()["configurable"]["thread_id"]]}

    app = in_a_row(Log, node, context_schema=Who, store=(store := InMemoryStore()))
    assert app.invoke({"log": []}, ONE, context=Who("ada")) == {"log": ["one"]}
    assert store.get(("seen",), "k").value == {"by": "ada"}


@pytest.mark.parametrize("page", [{"limit": -1}, {"limit": None}, {"offset": -1}])
def test_a_page_of_a_store_is_given_by_counts(store, page):
    with pytest.raises(ValueError, match="whole number"):
        store.search(("notes",), **page)
    with pytest.raises(ValueError, match="whole number"):
        store.list_namespaces(**page)

import enum
import json
import sys
from collections import namedtuple
from dataclasses import InitVar, dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core import documents, messages
from pydantic import BaseModel, RootModel

from lcel.graph import InMemorySaver, Send, StorageError, register_type
from lcel.graph.storage.encoding import Codec
from lcel.graph.storage.patches import patch, patched
from lcel.llm import AIMessage, AIMessageChunk, ToolMessage
from tests.graph.support import ONE, line

ATOMS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.binary()),
    *(st.text(st.characters()), st.sampled_from(["$", "v", "set"]), st.uuids(), st.timedeltas()),
    *(st.dates(), st.times(), st.datetimes(timezones=st.sampled_from([None, UTC]))),
    st.decimals(allow_nan=False),
)
VALUES = st.recursive(
    ATOMS | st.sets(ATOMS) | st.frozensets(ATOMS),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(ATOMS, inner),
    max_leaves=8,
)
JSON = st.recursive(
    st.sampled_from([0, 1, True, 1.0, None, "", "a", "ab"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a", "set", "keys"]), inner),
    max_leaves=8,
)


class Holder(TypedDict):
    held: object


@register_type
class Colour(enum.Enum):
    RED = 1


@register_type
class Pair(NamedTuple):
    left: Colour


@register_type
@dataclass
class Box:
    pair: Pair
    size: int = field(init=False, default=1)


@register_type
class Model(BaseModel):
    box: Box


register_type(complex, dump=lambda z: (z.real, z.imag), load=lambda parts: complex(*parts))


def stored_and_loaded(value):
    return Codec().decode(json.loads(json.dumps(Codec().encode(value, "It"), allow_nan=False)))


@given(VALUES)
def test_plain_values_come_back_equal_and_of_their_type(value):
    loaded = stored_and_loaded(value)
    assert (loaded, type(loaded)) == (value, type(value))


@pytest.mark.parametrize(
    "value",
    [
        AIMessage("a", tool_calls=[{"name": "f", "args": {"on": (1, 2)}, "id": "1"}]),
        AIMessageChunk("a", tool_call_chunks=[{"name": "f", "args": "{", "index": 0}]),
        ToolMessage("a", tool_call_id="1", artifact=b"\0", status="error"),
        messages.AIMessage("theirs", response_metadata={"a": 1}),
        documents.Document("theirs"),
        Model(box=Box(Pair(Colour.RED))),
        Send("node", 1j),
        {"$": "tuple", "v": []},
        10**5000,
    ],
    ids=type,
)
def test_messages_and_registered_types_come_back_equal(value):
    loaded = stored_and_loaded(value)
    assert loaded == value
    assert type(loaded) is type(value)


@given(JSON, JSON)
def test_a_patch_turns_the_old_value_into_exactly_the_new(old, new):
    assert repr(patched(json.loads(json.dumps(old)), patch(old, new))) == repr(new)


@pytest.mark.parametrize("name", ["this", "os.system", "builtins.eval", "object"])
def test_loading_imports_and_calls_nothing_that_the_data_names(name):
    with pytest.raises(StorageError, match="not registered"):
        Codec().decode({"$": name, "v": "1"})
    assert "this" not in sys.modules


def test_what_cannot_be_stored_is_refused_with_its_key_before_the_write(sqlite):
    app = line(Holder, bad=lambda s: {"held": {"inner": [range(3)]}}).compile(sqlite)
    with pytest.raises(StorageError, match=r"key 'held', at \['inner'\] holds a range"):
        app.invoke({"held": 1}, ONE)
    assert app.get_state(ONE)[:2] == ({"held": 1}, ("bad",))


def test_a_value_that_contains_itself_is_refused():
    (loop := []).append(loop)
    with pytest.raises(StorageError, match="contains itself"):
        stored_and_loaded(loop)


def test_in_memory_any_value_is_kept_as_a_copy():
    app = line(Holder, idle=lambda s: None).compile(InMemorySaver())
    app.invoke({"held": bytearray(b"a")}, ONE)["held"].extend(b"b")
    assert app.get_state(ONE).values == {"held": b"a"}


def test_a_name_stands_for_one_type():
    with pytest.raises(ValueError, match="taken"):
        register_type(enum.Enum("Colour", "BLUE", module="elsewhere"))
    with pytest.raises(TypeError, match="dump="):
        register_type(range)


def test_a_dataclass_comes_back_as_it_was_whatever_its_constructor_does():
    @register_type
    @dataclass
    class Tally:
        label: str
        count: int = field(default=0, init=False)

        def __post_init__(self):
            self.label += "!"

    (tally := Tally("a")).count = 5
    assert Codec().decode(Codec().encode(tally, "it")) == tally


def test_a_plain_namedtuple_keeps_its_fields():
    spot = register_type(namedtuple("Spot", "x y", defaults=(0, 0)))(3, 4)
    assert (stored_and_loaded(spot), type(stored_and_loaded(spot))) == ((3, 4), type(spot))


@pytest.mark.parametrize("slots", [False, True])
def test_a_dataclass_keeps_what_is_not_compared(slots):
    @register_type
    @dataclass(slots=slots)
    class Trolley:
        first: InitVar[str]
        items: list = field(init=False, compare=False)

        def __post_init__(self, first):
            self.items = [first]

    (trolley := Trolley("tea")).items.append("jam")
    if not slots:
        trolley._coupon = "half"
    loaded = stored_and_loaded(trolley)
    assert (loaded.items, getattr(loaded, "_coupon", "half")) == (["tea", "jam"], "half")
    assert hasattr(loaded, "_coupon") is not slots


def test_a_model_keeps_its_private_attributes_and_which_fields_were_set():
    @register_type
    class Draft(BaseModel, extra="allow"):
        title: str = ""
        body: str = ""
        _seen: int = 0

        def __iter__(self):
            return iter(self.title)

    (draft := Draft(title="Tides", mood="calm"))._seen = 3
    loaded = stored_and_loaded(draft)
    assert (loaded, loaded._seen, loaded.model_fields_set) == (draft, 3, {"title", "mood"})


def test_a_root_model_comes_back():
    @register_type
    class Names(RootModel[list[str]]):
        pass

    assert stored_and_loaded(Names(["a"])) == Names(["a"])


def test_a_zone_whose_rules_would_be_lost_is_refused():
    class Seasonal(tzinfo):
        def utcoffset(self, moment):
            return moment and timedelta(hours=moment.month > 3)

    with pytest.raises(StorageError, match="ZoneInfo"):
        stored_and_loaded(datetime(2026, 1, 2, tzinfo=Seasonal()))

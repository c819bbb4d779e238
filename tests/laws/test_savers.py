"""The state machine on the built-in savers, and `check_saver` on right and faulty ones."""

from contextlib import closing

import pytest

from lcel.graph import InMemorySaver, SqliteSaver
from lcel.graph.engine.questions import Question
from lcel.graph.model.lending import LendingState
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.locks import Locks
from lcel.graph.storage.shadows import Shadow
from lcel.laws import LawBroken, check_saver, saver_contract
from lcel.laws.base import SETTINGS
from lcel.laws.savers import threads_follow_the_model
from tests.laws.faulty_savers import FAULTY, RIGHT
from tests.laws.test_laws import EXAMPLES, SEED


def test_threads_follow_the_model():
    threads_follow_the_model(saver=InMemorySaver(), examples=EXAMPLES, seed=SEED)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "promise"),
    [
        (Question, "mark", lambda self: "0" * 32, "An answer reaches|ends as one"),
        (Locks, "acquire", lambda self, name: True, "A second run"),
        (Shadow, "has_changed", lambda self: False, "changed in place|change in place"),
        (LendingState, "is_handed_back", lambda *_: False, "count of turns"),
        (Hold, "_present", lambda self: self._root, "deleted thread|ends as one"),
    ],
)
def test_the_machine_finds_a_planted_fault(monkeypatch, owner, name, fault, promise):
    monkeypatch.setattr(owner, name, fault)
    monkeypatch.setattr("lcel.laws.savers.SETTINGS", type(SETTINGS)(SETTINGS, phases=["generate"]))
    with pytest.raises(LawBroken, match=promise):
        threads_follow_the_model(saver=InMemorySaver(), examples=200, seed=0)


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_saver_passes_and_is_left_as_it_was(kind):
    with closing((saver := kind()).db):
        saver.append("mine", "", 0, "{}")
        check_saver(saver, examples=2)
        assert saver.rows("SELECT thread FROM log") == [("mine",)]


@pytest.mark.parametrize("kind", FAULTY)
def test_a_faulty_saver_is_found_out(kind, monkeypatch):
    if kind.__name__ == "KeepsItsLockWhileItIsRead":
        monkeypatch.setattr(saver_contract, "_CALL", saver_contract._CALL.bound.with_timeout(2))
    with closing((saver := kind()).db), pytest.raises(LawBroken):
        check_saver(saver)


@pytest.mark.parametrize("given", [InMemorySaver, SqliteSaver.from_conn_string(":memory:"), None])
def test_what_is_no_saver_is_refused(given):
    with pytest.raises(TypeError, match="append, records and delete_thread"):
        check_saver(given)

"""The state machine on the built-in savers, and `check_saver` on right and faulty ones."""

import threading
from contextlib import closing

import pytest

from lcel.graph import InMemorySaver, SqliteSaver
from lcel.graph.engine.questions import Question
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.lending import LendingState
from lcel.graph.storage.locks import Locks
from lcel.graph.storage.shadows import Shadow
from lcel.laws import LawBroken, check_saver, saver_contract
from lcel.laws.base import SETTINGS
from lcel.laws.savers import threads_follow_the_model
from tests.laws.faulty_savers import FAULTY, RIGHT
from tests.laws.test_laws import EXAMPLES, SEED
from tests.support import PATIENCE


def test_threads_follow_the_model():
    threads_follow_the_model(saver=InMemorySaver(), examples=3 * EXAMPLES, seed=SEED)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "promise"),
    [
        (Question, "mark", lambda self: "0" * 32, "An answer reaches|ends as one"),
        (Locks, "acquire", lambda self, name: True, "A second run"),
        (Shadow, "has_changed", lambda self: False, "changed in place|change in place"),
        (LendingState, "keys", dict.keys, "count of turns"),
        (InMemorySaver, "delete_thread", lambda self, id: None, "deleted thread"),
        (ThreadState, "save_call", lambda *_, **__: None, "never runs again"),
        (ThreadState, "stop_if_given_up", lambda self: None, "what is stored|ends as one"),
    ],
)
def test_the_machine_finds_a_planted_fault(monkeypatch, owner, name, fault, promise):
    monkeypatch.setattr(owner, name, fault)
    monkeypatch.setattr("lcel.laws.savers.SETTINGS", type(SETTINGS)(SETTINGS, phases=["generate"]))
    with pytest.raises(LawBroken, match=promise):
        threads_follow_the_model(saver=InMemorySaver(), examples=200, seed=0)


def test_the_error_shows_the_moves_that_led_to_it(monkeypatch):
    # The very first history finds this fault, and has no race that could make it flaky.
    monkeypatch.setattr(InMemorySaver, "records", lambda *_: [])
    with pytest.raises(LawBroken, match=r"state\.first_input\("):
        threads_follow_the_model(saver=InMemorySaver(), examples=1, seed=0)


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_saver_passes_and_is_left_as_it_was(kind):
    with closing((saver := kind()).db):
        saver.append("mine", "", 0, "{}")
        check_saver(saver, examples=2)
        assert saver.rows("SELECT thread FROM log") == [("mine",)]


@pytest.mark.parametrize("kind", FAULTY)
def test_a_faulty_saver_is_found_out(kind):
    with closing((saver := kind()).db), pytest.raises(LawBroken):
        check_saver(saver)


def test_a_saver_that_keeps_its_lock_while_it_is_read_is_found_out(monkeypatch):
    class Stuck(InMemorySaver):
        free = threading.Event()

        def append(self, *row):
            return self.free.wait(PATIENCE) and super().append(*row)

        def records(self, *log):
            self.free.clear()
            yield from super().records(*log)
            self.free.set()

    monkeypatch.setattr(saver_contract, "_CALL", saver_contract._CALL.bound.with_timeout(1))
    Stuck.free.set()
    with pytest.raises(LawBroken, match="took over"):
        saver_contract.a_reader_may_stop_halfway(saver=Stuck())
    Stuck.free.set()


@pytest.mark.parametrize("given", [InMemorySaver, SqliteSaver.from_conn_string(":memory:"), None])
def test_what_is_no_saver_is_refused(given):
    with pytest.raises(TypeError, match="append, records and delete_thread"):
        check_saver(given)

"""What the three methods of a saver promise, tried where SQL commonly goes wrong."""

from __future__ import annotations

import json
import reprlib
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count, islice
from threading import Barrier
from types import FrameType
from typing import Any, Final, Self, TypeAlias, TypeVar
from uuid import uuid4

from hypothesis import strategies as st

from lcel import RunnableLambda
from lcel.graph import InMemorySaver, Saver
from lcel.laws.base import law, require
from lcel.laws.probe import PATIENCE

T = TypeVar("T")
Address: TypeAlias = tuple[str, str]
"""A thread's id and a namespace."""

SAVERS: Final = st.builds(InMemorySaver)

_MANY: Final = 1_200
_RACERS: Final = 4
_LOOKALIKES: Final = (
    *("a", "A", "a ", " a", "ab", "a|b", "a:b", "b"),
    *("%", "_", "a%", "a_", "*", "?", ".", "[a]", "\\", "\\a", "a'", 'a"', "%s", "{a}"),
    *("e", "\u00e9", "e\u0301", "ss", "\u00df", "\u6f6e", "\u6c50", "\U0001f600", "\U0001f601"),
)
"""Texts that a pattern, a collation, a character set or a lack of quoting takes for each other."""

# Under a timeout, so that a saver that deadlocks breaks a law and does not hang the check.
_CALL: Final = RunnableLambda[Callable[[], Any], Any](
    lambda call: call(), name="A call of the saver"
).with_timeout(PATIENCE)


class Ledger:
    """A saver beside what it should hold. Its threads have new ids, and are deleted at the end."""

    def __init__(self, saver: Saver) -> None:
        self.saver = saver
        self.id: str = str(uuid4().int)[:15]
        """Digits, which a column may take for a number. Every id has them, so no pattern in an id
        can match a thread of the user's."""
        self.expected: dict[Address, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is TimeoutError:
            return  # The saver is stuck.
        try:
            for thread in {thread for thread, _ in self.expected}:
                self.delete(thread)
        except Exception:
            if kind is None:  # Or else the first error says more.
                raise

    def call(self, method: Callable[..., T], *args: object) -> T:
        result: T = _CALL.invoke(partial(method, *args))
        return result

    def add(self, log: Address, record: str | None = None) -> None:
        records = self.expected.setdefault(log, [])
        position = len(records)
        record = record or _record(position)
        reply = self.call(self.saver.append, *log, position, record)
        require(reply, f"append gave {reply!r} for the free position {position} of {_shown(log)}.")
        records.append(record)

    def delete(self, thread: str) -> None:
        self.call(self.saver.delete_thread, thread)
        self.expected.update({log: [] for log in self.expected if log[0] == thread})

    def read(self, log: Address) -> list[str]:
        return self.call(lambda: [*self.saver.records(*log)])

    def compare(self) -> None:
        for log, records in self.expected.items():
            _require_same(self.read(log), records[::-1], log)


def _record(position: int, **more: object) -> str:
    return json.dumps({"position": position, "life": uuid4().hex, **more}, separators=(",", ":"))


def _shown(log: Address) -> str:
    return f"the thread {reprlib.repr(log[0])}, namespace {reprlib.repr(log[1])}"


def _require_same(found: Sequence[object], expected: Sequence[str], log: Address) -> None:
    where = f"records of {_shown(log)}"
    require(len(found) == len(expected), f"{where} gave {len(found)}, not {len(expected)}.")
    for n, (got, wanted) in enumerate(zip(found, expected)):
        if got != wanted:  # A record may have megabytes, so it is shown only if it is wrong.
            problem = f"{where} gave {repr(got)[:60]}... as number {n}, not {wanted[:60]!r}..."
            raise AssertionError(f"{problem} ({len(str(got))} and {len(wanted)} characters).")


@law(saver=SAVERS)
def a_position_is_written_once(saver: Saver) -> None:
    """`append` gives `False` for a position that is taken, and changes nothing."""
    with Ledger(saver) as ledger:
        for log in ((ledger.id, ""), (ledger.id, "node:1.0")):
            for end in range(1, 4):
                ledger.add(log)
                for position in range(end):
                    for record in (_record(position), ledger.expected[log][position]):
                        reply = ledger.call(saver.append, *log, position, record)
                        require(not reply, f"append gave {reply!r} for a position that is taken.")
                ledger.compare()


@law(saver=SAVERS)
def records_come_back_as_they_were(saver: Saver) -> None:
    """A record comes back as the same text, however long it is and whatever it has in it."""
    odd = ["it's", '"\\', "%s ? :a $1 {}", "\x00\n\t", "\ud83c\u6f6e", "  ", 1.0, 1e300, 2**63 - 1]
    with Ledger(saver) as ledger:
        ledger.add((ledger.id, ""), _record(0, z=odd, a={"long": 1, "b": 2}))
        # Past what a `VARCHAR(255)`, and MySQL's `TEXT` and `MEDIUMTEXT`, can hold.
        for position, size in enumerate((300, 70_000, 17_000_000), 1):
            ledger.add((ledger.id, ""), _record(position, text="x" * size))
        ledger.compare()


@law(saver=SAVERS)
def ids_match_exactly(saver: Saver) -> None:
    """Threads and namespaces whose names differ in any way share no record."""
    with Ledger(saver) as ledger:
        id = ledger.id
        long = "n" * 300
        threads = [id, f"0{id}", f"{id}.0", f" {id}", *(id + each for each in _LOOKALIKES)]
        logs = [(thread, "") for thread in threads]
        logs += [(id, each) for each in (*_LOOKALIKES, "0", "1", "01", f"{long}a", f"{long}b")]
        logs += [(id, each) for each in ("default", "root", "main", "None", "null", "-")]
        for joint in ("", *":|/-_.#, "):  # One key may be made of both.
            logs += [(f"{id}{joint}x", "y"), (id, f"x{joint}y"), (f"{id}{joint}x", "")]
        for log in dict.fromkeys(logs):
            _require_same(ledger.read(log), [], log)
            ledger.add(log)
        ledger.compare()


@law(saver=SAVERS)
def a_long_id_is_not_cut_short(saver: Saver) -> None:
    """A long id is kept whole, or else refused with an error."""
    with Ledger(saver) as ledger:
        first, second = ((f"{ledger.id}{'n' * 300}{end}", "") for end in "ab")
        try:
            ledger.call(saver.append, *first, 0, record := _record(0))
        except Exception:
            return
        ledger.expected[first] = [record]
        ledger.add(second)
        ledger.compare()


@law(saver=SAVERS)
def deleting_forgets_one_whole_thread(saver: Saver) -> None:
    """`delete_thread` frees every position in every namespace of one thread, and of no other."""
    with Ledger(saver) as ledger:
        id = ledger.id
        ledger.delete(id)
        doomed = [id, *(id + each for each in ("%", "_", "*", "?", ".", "a", "e"))]
        spared = [f"0{id}", *(id + each for each in ("A", "a ", "ab", "\u00e9", "0"))]
        spared += [f"{id}{joint}x" for joint in ":|/-_.#"]
        for thread in (*doomed, *spared):
            for namespace in ("", "", "node:1.0", "node:1.0|inner:2.0", id):
                ledger.add((thread, namespace))
        ledger.add((f"{id}-only-a-subgraph", "node"))
        for thread in (*doomed, f"{id}-only-a-subgraph"):
            ledger.compare()
            ledger.delete(thread)
        ledger.compare()
        for log in [*ledger.expected]:
            ledger.add(log)
        ledger.compare()


@law(saver=SAVERS)
def one_of_several_writers_wins(saver: Saver) -> None:
    """Of the calls that race for a position, one gives `True`, and its record is the one kept."""
    with Ledger(saver) as ledger:
        for round in range(30):
            log = (ledger.id, f"node:{round // 3}.0")
            position = len(kept := ledger.expected.setdefault(log, []))
            records = [_record(position) for _ in range(_RACERS)]
            replies = _raced(partial(saver.append, *log, position, each) for each in records)
            winners = [record for record, reply in zip(records, replies) if reply]
            require(len(winners) == 1, f"Calls of append for one position gave {replies}.")
            kept += winners
        ledger.compare()


@law(saver=SAVERS)
def calls_side_by_side_do_not_mix(saver: Saver) -> None:
    """Calls from several threads of Python, each for records of its own, all succeed."""

    def write_and_read(log: Address, position: int) -> None:
        record = _record(position)
        kept = ledger.expected[log]
        require(saver.append(*log, position, record), f"append refused a write to {_shown(log)}.")
        kept.append(record)
        _require_same([*saver.records(*log)], kept[::-1], log)

    with Ledger(saver) as ledger:
        for round in range(5):
            logs = [(f"{ledger.id}-{round}-{n % 2}", f"node:{n}.0") for n in range(_RACERS)]
            ledger.expected.update({log: [] for log in logs})
            for position in range(3):
                _raced(partial(write_and_read, log, position) for log in logs)
        ledger.compare()


@law(saver=SAVERS)
def a_reader_may_stop_halfway(saver: Saver) -> None:
    """Records that are half read hold up no other call, and can be read on afterwards."""
    with Ledger(saver) as ledger:
        log = (ledger.id, "")
        other = (ledger.id, "node:1.0")
        for _ in range(120):
            ledger.add(log)
        expected = ledger.expected[log][::-1]
        reader = ledger.call(lambda: iter(saver.records(*log)))
        found: list[str] = ledger.call(list, islice(reader, 2))
        ledger.add(other)
        ledger.add(log)
        ledger.compare()
        found += ledger.call(list, islice(reader, 2 * len(expected)))
        # Pages that go by an offset repeat a record here, which does no harm.
        _require_same([*dict.fromkeys(found)], expected, log)


@law(saver=SAVERS)
def all_records_come_newest_first(saver: Saver) -> None:
    """`records` gives all of them by falling position, and `delete_thread` takes them all."""
    with Ledger(saver) as ledger:
        # At 12, positions that are sorted as text are out of order. The rest are past common pages.
        for n in range(1, _MANY + 1):
            ledger.add((ledger.id, ""))
            if n in (2, 12, 128):
                ledger.compare()
        for n in range(_MANY // 10):
            ledger.add((ledger.id, f"node:{n}.0"))
        ledger.compare()
        ledger.delete(ledger.id)
        ledger.compare()


def _raced(calls: Iterable[Callable[[], object]]) -> list[object]:
    """Begin them together. They take turns line by line, so that no gap is too short to hit."""
    start = Barrier(_RACERS)

    def race(call: Callable[[], object]) -> object:
        lines = count()
        former = sys.gettrace()

        def give_way(frame: FrameType, event: str, arg: object) -> Any:
            if next(lines) > 40:
                return None
            time.sleep(1e-5)
            return give_way

        start.wait(PATIENCE)
        sys.settrace(give_way)
        try:
            return call()
        finally:
            sys.settrace(former)

    return _CALL.batch([partial(race, call) for call in calls], {"max_concurrency": _RACERS})

"""Savers on SQLite as people write them: some right, and the others with one mistake each."""

import json
import sqlite3
import threading
import unicodedata
import zlib
from functools import cache

WHERE = "thread = ? AND namespace = ?"


class Right:
    columns = "thread TEXT, namespace TEXT, position INTEGER, record TEXT"
    key = ", PRIMARY KEY (thread, namespace, position)"
    insert = "INSERT OR IGNORE INTO log VALUES (?, ?, ?, ?)"
    select = f"SELECT record FROM log WHERE {WHERE} ORDER BY position DESC"
    delete = "DELETE FROM log WHERE thread = ?"

    def __init__(self):
        self.lock, self.db = threading.Lock(), self.connect()
        self.db.execute(f"CREATE TABLE log ({self.columns}{self.key})")

    def connect(self):
        return sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)

    def change(self, statement, *values):
        with self.lock:
            return self.db.execute(statement, values).rowcount

    def rows(self, query, *values):
        with self.lock:
            return self.db.execute(query, values).fetchall()

    def name(self, text):
        return text

    def append(self, thread_id, namespace, position, record):
        place = self.name(thread_id), self.name(namespace), position
        return self.change(self.insert, *place, record) == 1

    def records(self, thread_id, namespace):
        return [row[0] for row in self.rows(self.select, *map(self.name, (thread_id, namespace)))]

    def delete_thread(self, thread_id):
        self.change(self.delete, self.name(thread_id))


class RightInPages(Right):
    before = "<"

    def records(self, thread_id, namespace):
        query = f"""SELECT position, record FROM log WHERE {WHERE} AND position {self.before} ?
            ORDER BY position DESC LIMIT 50"""
        last = 2**62
        while True:
            page = self.rows(query, thread_id, namespace, last)
            yield from (record for _, record in page)
            if len(page) < 50:
                return
            last = self.go_on_from(page[-1][0])

    def go_on_from(self, position):
        return position


class RightByOffsets(Right):
    def records(self, thread_id, namespace):
        offset = 0
        while page := self.rows(f"{self.select} LIMIT 20 OFFSET {offset}", thread_id, namespace):
            yield from (record for (record,) in page)
            offset += 20


class RightAndCompressed(Right):
    def append(self, thread_id, namespace, position, record):
        return super().append(thread_id, namespace, position, zlib.compress(record.encode()))

    def records(self, thread_id, namespace):
        return (zlib.decompress(each).decode() for each in super().records(thread_id, namespace))


RIGHT = [Right, RightInPages, RightByOffsets, RightAndCompressed]
FAULTY = []


def faulty(kind):
    FAULTY.append(kind)
    return kind


def differing(name, base=Right, /, **parts):
    faulty(type(name, (base,), parts))


differing("Upsert", insert=Right.insert.replace("IGNORE", "REPLACE"))
differing("RaisesOnAConflict", insert=Right.insert.replace(" OR IGNORE", ""))
differing("NoKey", key="")
differing("KeyWithoutTheNamespace", key=", PRIMARY KEY (thread, position)")
differing("KeyWithTheRecord", key=", PRIMARY KEY (thread, namespace, position, record)")
differing("PositionAsText", columns=Right.columns.replace("INTEGER", "TEXT"))
differing("NumericIds", columns=Right.columns.replace("thread TEXT", "thread STRING"))
differing("NoCase", columns=Right.columns.replace("thread TEXT", "thread TEXT COLLATE NOCASE"))
differing("Padded", columns=Right.columns.replace("space TEXT", "space TEXT COLLATE RTRIM"))
differing("OldestFirst", select=Right.select.removesuffix(" DESC"))
differing("OnePage", select=f"{Right.select} LIMIT 1000")
differing("ReadsWithLike", select=Right.select.replace("thread =", "thread LIKE"))
differing("ReadsInnerOnes", select=Right.select.replace("namespace = ?", "instr(namespace, ?) = 1"))
differing("DeletesWithGlob", delete="DELETE FROM log WHERE thread GLOB ?")
differing("DeletesByPrefix", delete="DELETE FROM log WHERE instr(thread, ?) = 1")
differing("DeletesTheRoot", delete=f"{Right.delete} AND namespace = ''")
differing(
    "DeletesOnePage",
    delete="DELETE FROM log WHERE rowid IN (SELECT rowid FROM log WHERE thread = ? LIMIT 1000)",
)
differing("CutsAt64K", insert=Right.insert.replace("?)", "substr(?, 1, 65535))"))
differing("CutsAt16M", insert=Right.insert.replace("?)", "substr(?, 1, 16777215))"))
differing("CutsNames", name=lambda self, text: text[:255])
differing("Strips", name=lambda self, text: text.strip())
differing("Normalizes", name=lambda self, text: unicodedata.normalize("NFC", text))
differing("Latin1", name=lambda self, text: text.encode("latin-1", "replace").decode("latin-1"))
differing("EmptyIsNull", name=lambda self, text: text or None)
differing("CallsTheRootDefault", name=lambda self, text: text or "default")
differing("SlashesToUnderscores", name=lambda self, text: text.replace("/", "_"))
differing("PagesOverlap", RightInPages, before="<=")
differing("PagesSkip", RightInPages, go_on_from=lambda self, position: position - 1)
differing("OnOneThread", connect=lambda self: sqlite3.connect(":memory:"))


@faulty
class ChecksAndThenWrites(Right):
    key = ""

    def append(self, *row):
        if self.rows(f"SELECT 1 FROM log WHERE {WHERE} AND position = ?", *row[:3]):
            return False
        return super().append(*row)


@faulty
class AlwaysSaysYes(Right):
    def append(self, *row):
        super().append(*row)
        return True


@faulty
class CountsChangesOutsideTheLock(Right):
    def append(self, *row):
        before = self.db.total_changes
        super().append(*row)
        return self.db.total_changes > before


@faulty
class SortsTheKeys(Right):
    def append(self, *row):
        text = json.dumps(json.loads(row[3]), sort_keys=True, separators=(",", ":"))
        return super().append(*row[:3], text)


@faulty
class CachesItsReads(Right):
    def __init__(self):
        super().__init__()
        self.records = cache(self.records)

    def append(self, *row):
        is_taken = super().append(*row)
        self.records.cache_clear()
        return is_taken


@faulty
class SharesACursor(Right):
    def __init__(self):
        super().__init__()
        self.cursor = self.db.cursor()

    def records(self, thread_id, namespace):
        with self.lock:
            self.cursor.execute(self.select, (thread_id, namespace))
        while True:
            with self.lock:
                row = self.cursor.fetchone()
            if row is None:
                return
            yield row[0]


@faulty
class NeverCommits(Right):
    insert = Right.insert.replace(" OR IGNORE", "")

    def connect(self):
        return sqlite3.connect(":memory:", check_same_thread=False)

    def append(self, *row):
        try:
            return super().append(*row)
        except sqlite3.IntegrityError:
            self.db.rollback()
            return False


@faulty
class OnlyMarksAsDeleted(Right):
    select = Right.select.replace("WHERE", "WHERE record IS NOT NULL AND")
    delete = "UPDATE log SET record = NULL WHERE thread = ?"


@faulty
class PastesItsValues(Right):
    def delete_thread(self, thread_id):
        self.change(f"DELETE FROM log WHERE thread = '{thread_id}'")


@faulty
class KeepsTheLatest500(Right):
    def append(self, *row):
        self.change(f"DELETE FROM log WHERE {WHERE} AND position < ? - 500", *row[:3])
        return super().append(*row)

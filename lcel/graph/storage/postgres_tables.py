"""What lcel keeps on a Postgres server: its tables, and the function that adds a record."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from lcel.graph.storage.sql import INDEXED_DEPTHS
from lcel.graph.storage.sql_saver import APPEND, page_query

VERSION: Final = 1
LCEL: Final = int.from_bytes(b"lcel")


def first_labels(namespace: str, depth: int) -> str:
    """SQL for a namespace's text up to the end of a label. Postgres's JSON refuses some labels."""
    escape = r"\\\\(\\\\|[^\\])"  # The column has each of JSON's backslashes twice.
    label = rf'[^"]*"([^"\\]|{escape})*"'
    return f"substring({namespace} from $$^(({label}){{{depth}}})$$)"


LOCK_THE_THREAD: Final = f"SELECT pg_advisory_xact_lock({LCEL}, hashtext(:thread))"
"""The writes to one thread take turns, or an append could slip in beside a deletion."""

APPEND_TAKES: Final = {
    "thread": "text",
    "namespace": "text",
    "position": "bigint",
    "record": "text",
    "beginning": "text",
    "may_be_empty": "boolean",
}
CALLS_OF_APPEND: Final = {
    1: "SELECT WHERE lcel_append($1, $2, $3, $4, $5, $6)",
    # Unlike AND, CASE is sure to make the second call only after the first.
    2: """SELECT WHERE CASE WHEN lcel_append($1, $2, $3, $4, $5, $6)
        THEN lcel_append($7, $8, $9, $10, $11, $12) END""",
}
"""By the number of records."""


def _numbered(statement: str, names: Iterable[str]) -> str:
    """With `$1` for the first of the parameters `names`, and so on."""
    for number, name in enumerate(names, 1):
        statement = statement.replace(f":{name}", f"${number}")
    return statement.format(records="lcel_records")


PAGE_TAKES: Final = ("thread", "namespace", "before", "size")
PAGE: Final = _numbered(page_query("octet_length(record)"), PAGE_TAKES)


def _append_as_a_function() -> str:
    """The server keeps the plans of a function, even behind PgBouncer."""
    body = _numbered(f"{LOCK_THE_THREAD.replace('SELECT', 'PERFORM')}; {APPEND};", APPEND_TAKES)
    return f"""CREATE FUNCTION lcel_append({", ".join(APPEND_TAKES.values())}) RETURNS boolean
        LANGUAGE plpgsql AS $$ BEGIN {body} RETURN FOUND; END $$"""


TABLES: Final = (
    "CREATE TABLE lcel_format (version integer NOT NULL)",
    f"INSERT INTO lcel_format VALUES ({VERSION})",
    """CREATE TABLE lcel_records (
        thread text COLLATE "C", namespace text COLLATE "C", position bigint,
        record text NOT NULL, PRIMARY KEY (thread, namespace, position))""",
    """CREATE TABLE lcel_items (
        namespace text COLLATE "C", key text COLLATE "C", value text NOT NULL,
        created float8 NOT NULL, updated float8 NOT NULL, lifetime float8, expires float8,
        rowid bigint GENERATED ALWAYS AS IDENTITY UNIQUE, PRIMARY KEY (namespace, key))""",
    *(
        f"CREATE INDEX ON lcel_items (({first_labels('namespace', n)}), rowid)"
        for n in INDEXED_DEPTHS
    ),
    _append_as_a_function(),
)

"""The types that can be stored with no call of `register_type`."""

from __future__ import annotations

import builtins
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from returns.result import Failure, Success

from lcel.graph.model.commands import Command, Interrupt, Overwrite, Send
from lcel.graph.storage.encoding import MESSAGES, StorageError, register_type
from lcel.llm import messages
from lcel.llm.parsers import OutputParserException
from lcel.llm.prompt_values import ChatPromptValue, StringPromptValue


def register() -> None:
    kind: Any
    # Only a number that JSON's readers may not take comes here: a huge one, a NaN or an infinity.
    register_type(int, dump=hex, load=lambda text: int(text, 16))
    register_type(bytes, dump=lambda data: b64encode(data).decode(), load=b64decode)
    register_type(tuple, dump=list, load=tuple)
    register_type(
        timedelta, dump=lambda t: [t.days, t.seconds, t.microseconds], load=lambda t: timedelta(*t)
    )
    register_type(Send, dump=list, load=Send._make)
    register_type(Command, dump=Command._given, load=lambda fields: Command(**fields))
    for kind in (set, frozenset):  # Sorted, so that equal sets are stored and hashed alike.
        register_type(kind, dump=lambda items: sorted(items, key=repr), load=kind)
    for kind in (float, Decimal, UUID):
        register_type(kind, dump=str, load=kind)
    for kind in (date, time, datetime):
        register_type(kind, dump=_dump_moment, load=partial(_load_moment, kind))
    for kind in MESSAGES:
        register_type(kind, dump=kind._arguments, load=partial(messages.restored, kind))

    # These names have a prefix, since programs may have stored their own types under the bare ones.
    def made_from(dump: Any, *kinds: Any) -> None:
        for kind in kinds:
            register_type(kind, f"lcel.{kind.__name__}", dump=dump, load=kind)

    made_from(str, type(Path()), PurePosixPath, PureWindowsPath, StringPromptValue)
    made_from(list, ChatPromptValue)
    made_from(dict, Counter, OrderedDict)
    made_from(Success.unwrap, Success)
    made_from(Failure.failure, Failure)
    made_from(lambda overwrite: overwrite.value, Overwrite)
    register_type(Interrupt, "lcel.Interrupt", dump=list, load=lambda fields: Interrupt(*fields))
    for kind in (*vars(builtins).values(), OutputParserException):
        if isinstance(kind, type) and issubclass(kind, Exception):
            name = f"lcel.{kind.__name__}"
            register_type(kind, name, dump=_dump_error, load=partial(_load_error, kind))


def _dump_moment(moment: date | time) -> object:
    """ISO 8601 has only an offset, so a named zone goes beside it."""
    zone = getattr(moment, "tzinfo", None)
    if isinstance(zone, ZoneInfo) and zone.key:
        return [moment.isoformat(), zone.key, getattr(moment, "fold", 0)]
    if zone is not None and zone.utcoffset(None) is None:
        raise StorageError(
            f"a time in the zone {zone!r}, whose rules cannot be stored. Use a zoneinfo.ZoneInfo."
        )
    return moment.isoformat()


def _load_moment(kind: Any, stored: str | list[Any]) -> object:
    if isinstance(stored, str):
        return kind.fromisoformat(stored)
    text, zone, fold = stored
    return kind.fromisoformat(text).replace(tzinfo=ZoneInfo(zone), fold=fold)


def _dump_error(error: Exception) -> object:
    """Its arguments and its attributes, without its traceback and the notes that go with that."""
    attributes = {key: value for key, value in vars(error).items() if key != "__notes__"}
    return [[*error.__reduce__()[1]], attributes]


def _load_error(kind: type[Exception], stored: list[Any]) -> Exception:
    arguments, attributes = stored
    error = kind(*arguments)
    vars(error).update(attributes)
    return error

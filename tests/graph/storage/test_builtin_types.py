"""What comes back from a SQLite file."""

import enum
from datetime import datetime, time
from pathlib import Path, PureWindowsPath
from zoneinfo import ZoneInfo

import pydantic
import pytest
from returns.result import Failure, Success

from lcel.graph import register_type
from lcel.llm import AIMessage, JsonOutputParser, PromptTemplate
from tests.graph.support import ONE, Box, in_a_row


def stored(value, saver):
    app = in_a_row(Box, lambda state: {"held": value}, checkpointer=saver)
    app.invoke({"held": None}, ONE)
    return app.get_state(ONE).values["held"]


def test_json_that_came_from_a_stream_can_be_saved(sqlite):
    *_, plan = JsonOutputParser().transform(iter(['{"steps": ["pack"', ', "ship"]}']))
    assert stored(plan, sqlite) == {"steps": ["pack", "ship"]}


def test_a_filled_prompt_can_be_saved(sqlite):
    filled = PromptTemplate.from_template("Explain {topic}").invoke({"topic": "tides"})
    assert stored(filled, sqlite) == filled


def test_a_time_of_day_does_not_lose_its_zone_when_saved(sqlite):
    opening = time(9, 30, tzinfo=ZoneInfo("Europe/Oslo"))
    assert stored(opening, sqlite).tzinfo == ZoneInfo("Europe/Oslo")


def test_the_last_chunk_of_streamed_json_can_be_saved(sqlite):
    *_, last = JsonOutputParser().stream(AIMessage('{"risk": "low"}'))
    assert stored(last, sqlite) == {"risk": "low"}


def test_the_text_from_langchains_parser_can_be_saved(sqlite):
    from langchain_core.messages import AIMessage
    from langchain_core.output_parsers import StrOutputParser

    assert stored(StrOutputParser().invoke(AIMessage("hi")), sqlite) == "hi"


def test_two_classes_of_one_name_never_load_as_each_other(sqlite):
    class Ticket:
        class Status(enum.Enum):
            OPEN = 1

    class Invoice:
        class Status(enum.Enum):
            PAID = 1

    register_type(Ticket.Status)
    with pytest.raises(ValueError, match="taken"):
        register_type(Invoice.Status)
    assert stored(Ticket.Status.OPEN, sqlite) is Ticket.Status.OPEN


def test_a_field_whose_alias_is_another_fields_name_keeps_its_value(sqlite):
    @register_type
    class Transfer(pydantic.BaseModel):
        source: str = pydantic.Field(alias="target")
        target: str = pydantic.Field(alias="source")

    transfer = Transfer(source="ada", target="bob")
    assert stored(transfer, sqlite) == transfer


@pytest.mark.parametrize("value", [Path("a/潮.txt"), PureWindowsPath("C:/a"), Success([1, (2,)])])
def test_a_value_comes_back_equal(sqlite, value):
    back = stored(value, sqlite)
    assert (type(back), back) == (type(value), value)


def test_a_moment_keeps_its_zone_in_the_hour_that_comes_twice(sqlite):
    moment = datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Oslo"), fold=1)
    back = stored(moment, sqlite)
    assert (back.isoformat(), back.tzinfo) == (moment.isoformat(), moment.tzinfo)


def test_a_failure_keeps_the_class_and_arguments_of_its_error(sqlite):
    error = stored(Failure(KeyError("tea")), sqlite).failure()
    assert (type(error), error.args) == (KeyError, ("tea",))

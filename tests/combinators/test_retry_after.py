from datetime import UTC, datetime, timedelta
from email.message import Message
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from lcel import RunnableLambda
from tests.support import modes, output


def refusal(headers):
    error = OSError("slow down")
    error.response = SimpleNamespace(headers=headers)
    return error


def failing_once(error, **policy):
    errors = [error]

    def fetch(value):
        if errors:
            raise errors.pop()
        return value

    return RunnableLambda(fetch).with_retry(**policy)


@modes()
@pytest.mark.parametrize(
    "policy", [{}, {"wait_exponential_jitter": False}, {"exponential_jitter_params": {"max": 1}}]
)
def test_a_retry_waits_as_long_as_the_server_asks(mode, policy, waits):
    output(failing_once(refusal({"Retry-After": "30"}), **policy), mode, "x")
    assert waits == [30]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "9", "retry-after-ms": "8500"}, 8.5),
        ({"retry-after": "0.5"}, 2),
        *(({"retry-after": text}, 2) for text in ("soon", "", "-3", "nan")),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 2),
    ],
)
def test_the_wait_is_never_less_than_the_backoff(headers, seconds, waits):
    backoff = {"initial": 2, "jitter": 0}
    failing_once(refusal(headers), exponential_jitter_params=backoff).invoke("x")
    assert waits == [seconds]


def test_a_date_is_read_from_urllibs_headers_on_the_cause_of_an_error(waits):
    error = RuntimeError()
    error.__cause__ = OSError()
    error.__cause__.headers = headers = Message()
    headers["Retry-After"] = format_datetime(datetime.now(UTC) + timedelta(minutes=10), True)
    failing_once(error).invoke("x")
    assert waits == [pytest.approx(600, abs=60)]


def test_a_wait_of_over_an_hour_is_not_begun(waits):
    with pytest.raises(OSError, match="slow down"):
        failing_once(refusal({"retry-after": "86400"})).invoke("x")
    assert waits == []

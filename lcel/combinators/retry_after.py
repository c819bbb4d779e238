"""How long a server has asked its client to wait."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any


def retry_after(error: BaseException) -> float:
    """The seconds in the `Retry-After` of an HTTP client's error, or of that which caused it."""
    headers = _headers(error) or _headers(error.__cause__)
    with suppress(KeyError, ValueError):
        # The finer header of OpenAI's and Azure's servers, then the standard one: seconds or a
        # date.
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return _seconds_until(headers["retry-after"])
    return 0


def _headers(error: object) -> dict[str, str]:
    """httpx, requests and the SDKs on them keep a response. urllib and aiohttp keep its headers."""
    response = getattr(error, "response", None)
    headers: Any = getattr(response, "headers", None) or getattr(error, "headers", None)
    if not hasattr(headers, "items"):
        return {}
    return {str(name).lower(): str(value) for name, value in headers.items()}


def _seconds_until(date: str) -> float:
    from email.utils import parsedate_to_datetime

    moment = parsedate_to_datetime(date)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()

"""A node's `retry_policy`, which is `with_retry` under LangGraph's names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, NamedTuple

from lcel.core.runnable import Runnable

_LASTING: Final = (
    *(ValueError, TypeError, ArithmeticError, ImportError, LookupError, NameError, SyntaxError),
    *(RuntimeError, ReferenceError, StopIteration, StopAsyncIteration, OSError),
)

# By name, since requests and urllib derive theirs from a bare `OSError`.
_LOST: Final = frozenset(
    {"ConnectionError", "TimeoutError", "Timeout", "ChunkedEncodingError", "URLError", "gaierror"}
)


def may_pass(error: Exception) -> bool:
    """Whether it is a lost connection, a timeout, a busy server, or no builtin sign of a bug."""
    status = _status_of(error)
    if status is not None:
        return status >= 500 or status in (408, 429)
    if not _LOST.isdisjoint(kind.__name__ for kind in type(error).__mro__):
        return True
    return not isinstance(error, _LASTING)


def _status_of(error: Exception) -> int | None:
    """As httpx, requests and openai tell it, or else urllib and aiohttp."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status is None:
        status = getattr(error, "status", None)
    return status if isinstance(status, int) and 100 <= status < 600 else None


class RetryPolicy(NamedTuple):
    """Intervals are in seconds. `retry_on` is a class of errors, several, or a test of one."""

    initial_interval: float = 0.5
    backoff_factor: float = 2.0
    max_interval: float = 128.0
    max_attempts: int = 3
    jitter: bool = True
    retry_on: type[Exception] | Sequence[type[Exception]] | Callable[[Exception], bool] = may_pass


def retried(step: Runnable, given: RetryPolicy | Sequence[RetryPolicy] | None) -> Runnable:
    """Of several policies, an error goes by the first that takes it."""
    policies = [given] if isinstance(given, RetryPolicy) else [*(given or ())]
    for policy in policies:
        if not isinstance(policy, RetryPolicy):
            raise TypeError(f"Got retry_policy={given!r}. Pass a lcel.graph.RetryPolicy.")
        step = step.with_retry(
            retry_if_exception_type=partial(_goes_by, policy, policies),
            stop_after_attempt=policy.max_attempts,
            exponential_jitter_params={
                "initial": policy.initial_interval,
                "exp_base": policy.backoff_factor,
                "max": policy.max_interval,
                "jitter": float(policy.jitter),
            },
        )
    return step


def _goes_by(policy: RetryPolicy, policies: Sequence[RetryPolicy], error: Exception) -> bool:
    def takes(each: RetryPolicy) -> bool:
        wanted = each.retry_on
        if isinstance(wanted, type):
            return isinstance(error, wanted)
        if isinstance(wanted, Sequence):
            return isinstance(error, tuple(wanted))
        return wanted(error)

    return next(filter(takes, policies), None) is policy

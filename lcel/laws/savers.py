"""The laws of threads, applied to your own saver."""

from __future__ import annotations

import reprlib
from functools import partial
from typing import Any

import hypothesis
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.stateful import run_state_machine_as_test

from lcel.graph import Saver
from lcel.laws import saver_contract
from lcel.laws.base import SETTINGS, law, laws_in
from lcel.laws.loops import on_one_loop
from lcel.laws.thread_machine import ThreadMachine


@law(saver=saver_contract.SAVERS, examples=st.just(1), seed=st.integers(0))
def threads_follow_the_model(saver: Saver, examples: int, seed: int) -> None:
    """Whatever befalls a thread, its answers, effects and state are those of a plain model."""
    failures: list[Exception] = []
    machine: Any = hypothesis.seed(seed)(partial(ThreadMachine, saver, failures))
    settings = hypothesis.settings(
        SETTINGS,
        max_examples=examples,
        stateful_step_count=16,
        verbosity=hypothesis.Verbosity.normal,  # If quiet, it leaves the moves out of its error.
    )
    try:
        run_state_machine_as_test(machine, settings=settings)
    except Exception as error:
        # A race breaks a law even if it does not do so twice.
        cause = failures[-1] if isinstance(error, Flaky) and failures else error
        moves = getattr(cause, "__notes__", ())
        raise AssertionError("\n".join([f"{type(cause).__name__}: {cause}", *moves])) from error


def check_saver(saver: Saver, *, examples: int = 15) -> None:
    """Raise `LawBroken` unless `saver` keeps the contract of its methods, and the laws of threads.

    It writes a few thousand records to threads of its own, and deletes them again. `examples` is
    the number of histories that the state machine tries.
    """
    __tracebackhide__ = True
    if isinstance(saver, type) or not isinstance(saver, Saver):
        raise TypeError(
            f"check_saver needs an object with append, records and delete_thread, but got "
            f"{reprlib.repr(saver)}. Pass an instance; from_conn_string gives one in a with block."
        )
    for each in laws_in(saver_contract):
        each(saver=saver)
    on_one_loop(partial(threads_follow_the_model, saver=saver, examples=examples, seed=0))

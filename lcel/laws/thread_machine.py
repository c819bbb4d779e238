"""A state machine that does to one thread all that a service can, beside a model of it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import Context
from functools import partial
from itertools import count
from typing import Any, Final
from uuid import uuid4

from hypothesis import strategies as st
from hypothesis.errors import HypothesisException
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from lcel import RunnableConfig
from lcel.graph import Command, CompiledStateGraph, Saver, ThreadConflictError, interrupt
from lcel.laws.base import agree, require
from lcel.laws.mishaps import WAYS, GraphCall, WatchedSaver, Way, current_call
from lcel.laws.thread_model import (
    AGENDAS,
    DONE,
    INPUT,
    WORK,
    Agenda,
    Expected,
    TurnState,
    graph_of,
    input_for,
    stage_of,
)

OWN_QUESTION: Final = "An answer reaches only the question that it was given for"
ONCE: Final = "A node or a tool call whose result was saved never runs again"
SHOWN_IS_STORED: Final = "What a call shows is what is stored"
AS_IF_UNBROKEN: Final = "A run that was interrupted and resumed ends as one that was not"
STAYS_DELETED: Final = "Nothing of a deleted thread comes back"
ONE_RUN: Final = "A second run is refused before it runs a node"

_CHOICES: Final = st.integers(0, 5)


class ThreadMachine(RuleBasedStateMachine):
    """No rule has a precondition, since where a timeout leaves the thread is a matter of chance."""

    def __init__(self, saver: Saver, failures: list[Exception]) -> None:
        super().__init__()
        self._failures = failures
        self.saver: WatchedSaver = WatchedSaver(saver)
        self.id: str = f"check-{uuid4()}"
        self.config: RunnableConfig = {"configurable": {"thread_id": self.id}}
        self.app: CompiledStateGraph[TurnState] = graph_of(self._work).compile(self.saver)
        self.other_app: CompiledStateGraph[TurnState] = graph_of(self._work).compile(self.saver)
        self._serial = count()
        self.price: int = 1
        self.expected: Expected | None = None
        self.past: dict[str, Expected] = {}
        """By the id of a checkpoint."""
        self.is_at_rest: bool = True
        """Whether the last run came to its end or its pause."""
        self.questions: dict[str, tuple[int, str]] = {}
        """The attempt and the value of each that was ever shown, by its id."""
        self.faults: list[str] = []
        """What the jobs have noticed. An error that they raised might be swallowed."""
        self.late: set[str] = set()
        """The results of jobs that ended after their call."""
        self._start_afresh()

    def teardown(self) -> None:
        error = sys.exception()
        if isinstance(error, Exception) and not isinstance(error, HypothesisException):
            self._failures.append(error)
        self.saver.delete_thread(self.id)

    def _start_afresh(self) -> None:
        """An *attempt* is a turn, or what is left of one after going back."""
        self.attempt: int = next(self._serial)
        self.results: dict[str, list[str]] = {}
        self.answers: dict[str, str] = {}
        """The question that each was given for."""

    def _token(self, label: str) -> str:
        return f"<{label} {next(self._serial)}>"

    def _saved_result(self, job: str) -> str | None:
        return next(filter(self.saver.tokens.__contains__, self.results.get(job, ())), None)

    def _question_of(self, job: str) -> str:
        return f"{job} for ${self.price}?"

    # What the graph's nodes and tools do.

    def _work(self, job: str) -> str:
        call = current_call.get()
        expected = self.expected
        if call is None:
            self.faults.append(f"{ONE_RUN}, but it ran {job}.")
            return self._token(job)
        if (saved := self._saved_result(job)) and not call.is_over.is_set():
            self.faults.append(f"{ONCE}, but {job} did after {saved}.")
        call.before_a_job()
        if expected is not None and job in expected.agenda.asking:
            answer = interrupt(question := self._question_of(job))
            if self.answers.get(answer) != question and not call.is_over.is_set():
                self.faults.append(f"{OWN_QUESTION}, but {question!r} got {answer}.")
        results = self.results
        token = self._token(job)
        if call.is_over.is_set():
            self.late.add(token)
        else:
            results.setdefault(job, []).append(token)
        return token

    def _meddle(self, mishap: str) -> None:
        if mishap == "deletion":
            self.saver.delete_thread(self.id)
            return
        try:
            # In an empty context, as another worker would be, or it would pass for a subgraph's
            # call.
            Context().run(self.other_app.invoke, None, self.config)
        except ThreadConflictError:
            return
        self.faults.append(f"{ONE_RUN}, but one was let in.")

    # Moves.

    @initialize(agenda=AGENDAS, way=WAYS)
    def first_input(self, agenda: Agenda, way: Way) -> None:
        self.new_input(agenda, way)

    @rule(agenda=AGENDAS, way=WAYS)
    def new_input(self, agenda: Agenda, way: Way) -> None:
        before = self.expected
        token = self._token("input")
        kept = self.attempt, self.results, self.answers
        self._start_afresh()
        self.results["input"] = [token]
        self.expected = (before or Expected(agenda, INPUT)).with_input(agenda, token)

        def undo_unless_saved() -> None:
            if token not in self.saver.tokens:
                self.expected = before
                self.attempt, self.results, self.answers = kept

        self._run(input_for(agenda, token), way, then=undo_unless_saved)

    @rule(way=WAYS)
    def go_on(self, way: Way) -> None:
        if self.expected is not None:
            self._run(None, way)

    @rule(first=_CHOICES, number=st.integers(1, 6), by_id=st.booleans(), way=WAYS)
    def answer(self, first: int, number: int, by_id: bool, way: Way) -> None:
        if not (waiting := self.app.get_state(self.config).interrupts):
            return self.go_on(way)
        start = first % len(waiting)
        chosen = (*waiting[start:], *waiting[:start])[:number]
        given = {each.id: self._token("answer") for each in chosen}
        self.answers.update({given[each.id]: each.value for each in chosen})
        resume = given if by_id or len(waiting) > 1 else given[waiting[0].id]
        return self._run(Command(resume=resume), way, may_be_refused=not self.is_at_rest)

    @rule(way=WAYS)
    def answer_all(self, way: Way) -> None:
        self.answer(0, 6, True, way)

    @rule(which=_CHOICES, by_id=st.booleans())
    def answer_again_or_too_late(self, which: int, by_id: bool) -> None:
        waiting = {each.id for each in self.app.get_state(self.config).interrupts}
        over = [id for id in reversed(self.questions) if id not in waiting]
        token = self._token("stale answer")
        if over and (by_id or waiting):
            self._require_refusal(Command(resume={over[which % len(over)]: token}), token)
        elif not waiting:
            self._require_refusal(Command(resume=token), token)

    def _require_refusal(self, command: Command[Any], token: str) -> None:
        outcome = GraphCall(Way(), self._meddle).make(self.app, command, self.config)
        is_refused = isinstance(outcome, ValueError) and token not in self.saver.tokens
        require(is_refused, f"{OWN_QUESTION}, but one that no question waits for gave {outcome!r}.")

    @rule()
    def change_the_questions(self) -> None:
        self.price += 1

    @rule()
    def edit(self) -> None:
        if self.expected is not None:
            token = self._token("edit")
            log = self.app.get_state(self.config).values["log"]
            carried = self._shown_as_finished(log, self.expected)
            self.other_app.update_state(self.config, {"log": [token]})
            self.expected = self.expected._replace(log=(*self.expected.log, token), carried=carried)

    @rule(which=_CHOICES)
    def go_back(self, which: int) -> None:
        if earlier := [*self.past][:-1]:
            id = earlier[which % len(earlier)]
            self.expected = self.past[id]
            self._start_afresh()
            self.results["input"] = [self.expected.input]
            self.results |= {job: [token] for job, token in self.expected.carried.items()}
            self._run(None, Way(), {"configurable": {"thread_id": self.id, "checkpoint_id": id}})

    @rule()
    def prune(self) -> None:
        if self.expected is None or not hasattr(self.saver, "prune"):
            return
        before = self.app.get_state(self.config)
        self.saver.prune([self.id])
        history = [*self.app.get_state_history(self.config)]
        shown = [(each.values, each.next, each.config, each.tasks) for each in (before, *history)]
        agree(shown[1:], shown[:1], "the history after pruning")
        self.past.clear()

    @rule()
    def delete(self) -> None:
        self.saver.delete_thread(self.id)
        self._forget()

    def _forget(self) -> None:
        self.expected = None
        self.is_at_rest = True
        self.past.clear()
        self._start_afresh()

    # Running, and comparing with the model.

    def _run(
        self,
        input: object,
        way: Way,
        config: RunnableConfig | None = None,
        then: Callable[[], None] = lambda: None,
        may_be_refused: bool = False,
    ) -> None:
        call = GraphCall(way, self._meddle)
        outcome = call.make(self.app, input, config or self.config)
        self._require_no_faults()
        then()
        mishap = way.mishap if call.has_struck else None
        if mishap == "deletion":
            problem = f"{STAYS_DELETED}, but its run gave {outcome!r}."
            require(isinstance(outcome, ThreadConflictError), problem)
            return self._forget()
        if may_be_refused and isinstance(outcome, ValueError):
            return None  # An earlier answer is still being acted on.
        self.is_at_rest = not isinstance(outcome, BaseException)
        if self.is_at_rest:
            return self._check_output(outcome)
        if mishap in (None, "second worker"):
            raise AssertionError(f"{AS_IF_UNBROKEN}, but it raised {outcome!r}.") from outcome
        return None

    def _require_no_faults(self) -> None:
        require(not self.faults, " ".join(self.faults))
        late = self.late & self.saver.tokens
        require(not late, f"{SHOWN_IS_STORED}, but {late} was saved after its call had failed.")

    def _check_output(self, output: dict[str, Any]) -> None:
        state = self.other_app.get_state(self.config)
        shown = output.pop("__interrupt__", ())
        agree((output, tuple(shown)), (state.values, state.interrupts), SHOWN_IS_STORED)
        questions = self._open_questions()
        for job, tokens in self.results.items():
            # A job whose result was lost in a crash may now wait at a question that has changed.
            if self._question_of(job) not in questions:
                require(self._saved_result(job), f"{ONCE}, but {tokens[-1]} was not even saved.")
        agree([each.value for each in shown], questions, AS_IF_UNBROKEN)
        agree(stage_of(state.next), WORK if shown else DONE, AS_IF_UNBROKEN)

    def _open_questions(self) -> list[str]:
        assert self.expected is not None
        if self.expected.stage > WORK:
            return []
        agenda = self.expected.agenda
        jobs = [job for job in agenda.jobs if job in agenda.asking and not self._saved_result(job)]
        if "team1" in jobs and "team2" in jobs:
            jobs.remove("team2")  # It comes after the other.
        answered = {self.answers[each] for each in self.answers.keys() & self.saver.tokens}
        return [each for each in map(self._question_of, jobs) if each not in answered]

    @invariant()
    def the_thread_is_as_expected(self) -> None:
        self._require_no_faults()
        state = self.other_app.get_state(self.config)
        if self.expected is None:
            records = map(partial(self.saver.records, self.id), [*self.saver.namespaces])
            left = [record for each in records for record in each]
            agree((state.values, left), ({}, []), STAYS_DELETED)
            return
        self.expected = expected = self._moved_on(self.expected, stage_of(state.next))
        assert state.values, "the thread has gone"
        self._check_values(state.values, expected)
        self.past[state.config["configurable"]["checkpoint_id"]] = expected
        for each in state.interrupts:
            first = self.questions.setdefault(each.id, (self.attempt, each.value))
            agree((self.attempt, each.value), first, f"{OWN_QUESTION}, but two have one id")

    def _moved_on(self, expected: Expected, stage: int) -> Expected:
        """Only the thread can say how far a run came. The model says what it then holds."""
        require(stage >= expected.stage, f"{AS_IF_UNBROKEN}, but it has lost a superstep.")
        while expected.stage < stage:
            jobs = expected.agenda.jobs_at(expected.stage)
            expected = expected.after([self._saved_result(job) or f"no {job}" for job in jobs])
        return expected

    def _shown_as_finished(self, log: list[str], expected: Expected) -> dict[str, str]:
        """The tokens of the jobs whose task has finished while its superstep has not, by job."""
        jobs = expected.agenda.jobs if expected.stage == WORK else []
        saved = {job: self._saved_result(job) for job in jobs}
        return {job: token for job, token in saved.items() if token and token in log}

    def _check_values(self, values: TurnState, expected: Expected) -> None:
        finished = self._shown_as_finished(values["log"], expected).values()
        agree(values["log"], [*expected.log, *finished], AS_IF_UNBROKEN)
        agree(values["turns"], expected.turns, f"{AS_IF_UNBROKEN}: the count of turns")
        if expected.stage > INPUT:
            agree(values["board"], expected.board(), f"{AS_IF_UNBROKEN}: a change in place")

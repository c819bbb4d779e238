"""The graph that the state machine runs, and in plain Python what its thread should hold.

A turn has four supersteps: the input, "begin", some jobs side by side, and "close". Each input,
answer, edit and result is a *token*, a text like "<close 7>" that occurs only once. So a look at
the records that a saver has taken tells what was saved, without knowing their format.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Final, NamedTuple

from hypothesis import strategies as st
from typing_extensions import TypedDict

from lcel.graph import START, Send, StateGraph, ToolNode
from lcel.llm import AIMessage

INPUT, BEGIN, WORK, CLOSE, DONE = range(5)

_JOBS: Final = ("team1", "team2", "tool1", "tool2", "sent1", "sent2")
"""In the order in which their results are merged."""


class Agenda(NamedTuple):
    """What a turn does."""

    jobs: list[str]
    asking: list[str]
    changes_in_place: bool
    hands_back: bool

    def of(self, kind: str) -> list[str]:
        return [job for job in self.jobs if job.startswith(kind)]

    def jobs_at(self, stage: int) -> list[str]:
        return {INPUT: ["input"], BEGIN: ["begin"], WORK: self.jobs, CLOSE: ["close"]}[stage]


AGENDAS: Final = st.builds(
    Agenda,
    st.sets(st.sampled_from(_JOBS), min_size=1).map(partial(sorted, key=_JOBS.index)),
    st.sets(st.sampled_from(_JOBS), max_size=4).map(lambda quiet: sorted({*_JOBS} - quiet)),
    st.booleans(),
    st.booleans(),
)


class Expected(NamedTuple):
    """A checkpoint: the superstep that comes next, and what those before it have written."""

    agenda: Agenda
    stage: int
    log: tuple[str, ...] = ()
    turns: int = 0
    input: str = ""
    carried: Mapping[str, str] = {}
    """The token of each job that the log showed as finished when an edit made this checkpoint."""

    def after(self, tokens: Sequence[str]) -> Expected:
        turns = self.turns + 1 if self.stage == INPUT else self.turns
        log = (*self.log, *tokens)
        return self._replace(stage=self.stage + 1, log=log, turns=turns, carried={})

    def with_input(self, agenda: Agenda, token: str) -> Expected:
        log = (*self.log, *self.carried.values())
        return self._replace(agenda=agenda, stage=INPUT, input=token, log=log, carried={})

    def board(self) -> list[str]:
        return ["changed" if self.agenda.changes_in_place and self.stage > BEGIN else "clean"]


def stage_of(next_nodes: Sequence[str]) -> int:
    if not next_nodes:
        return DONE
    return {START: INPUT, "begin": BEGIN, "close": CLOSE}.get(next_nodes[0], WORK)


class TurnState(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    turns: Annotated[int, operator.add]
    board: list[str]
    agenda: list[Any]


def input_for(agenda: Agenda, token: str) -> TurnState:
    return {"log": [token], "turns": 1, "board": ["clean"], "agenda": [*agenda]}


def graph_of(work: Callable[[str], str]) -> StateGraph[TurnState]:
    """`work` does a job, and gives its token."""

    def begin(state: TurnState) -> TurnState:
        token = work("begin")
        if Agenda(*state["agenda"]).changes_in_place:
            state["board"][0] = "changed"
        return {"log": [token]}

    def share_out(state: TurnState) -> list[str | Send]:
        agenda = Agenda(*state["agenda"])
        nodes = [kind for kind in ("team", "tool") if agenda.of(kind)]
        return [*nodes, *(Send("sent", job) for job in agenda.of("sent"))]

    def member(job: str, state: TurnState) -> TurnState:
        return {"log": [work(job)]} if job in Agenda(*state["agenda"]).jobs else {}

    def do(job: str) -> str:
        """Do a job."""
        return work(job)

    tools: Any = ToolNode([do])

    def tool(state: TurnState) -> TurnState:
        jobs = Agenda(*state["agenda"]).of("tool")
        calls: Any = [{"name": "do", "args": {"job": job}, "id": job} for job in jobs]
        return {"log": [each.content for each in tools.invoke([AIMessage("", tool_calls=calls)])]}

    def sent(job: Any) -> TurnState:
        return {"log": [work(job)]}

    def close(state: TurnState) -> TurnState:
        update: TurnState = {"log": [work("close")]}
        return {**state, **update} if Agenda(*state["agenda"]).hands_back else update

    team = StateGraph(TurnState).add_edge(START, "team1")
    team.add_sequence([(job, partial(member, job)) for job in ("team1", "team2")])
    graph = StateGraph(TurnState).add_node(begin).add_node(tool).add_node(sent).add_node(close)
    graph.add_node("team", team.compile())
    for node in ("team", "tool", "sent"):
        graph.add_edge(node, "close")
    return graph.add_edge(START, "begin").add_conditional_edges("begin", share_out)

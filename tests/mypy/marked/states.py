from typing import TypedDict

from langgraph.graph import START, StateGraph
from pydantic import BaseModel


class Job(BaseModel):
    skills: list[str]


class State(TypedDict):
    job: Job
    audio: bytes


def gather(state: State):
    job = input().split(",")
    job = Job(skills=job)
    return {"job": job, "audio": b""}


def play(state: State):
    print(state["job"].model_dump())
    with open("sound", "wb") as file:
        file.write(state["audio"])


StateGraph(State).add_sequence([gather, play]).add_edge(START, "gather").compile()

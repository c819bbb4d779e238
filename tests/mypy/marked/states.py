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


def timed(label):
    def decorate(node):
        def wrapper(*args, **kwargs):
            print(label)
            return node(*args, **kwargs)

        return wrapper

    return decorate


def timed_as_a_node(name):
    return timed(f"node {name}")


class Attempts(TypedDict):
    question: str
    is_rewritten: bool = False


@timed_as_a_node("ask")
def ask(state: Attempts):
    return {"question": state["question"], "is_rewritten": not state["is_rewritten"]}  # error: unwritten-key


StateGraph(Attempts).add_node("ask", ask).add_edge(START, "ask").compile()


def not_wired(state: Attempts):
    return {"question": state.question}  # error: wrong-state-access


def backwards():
    builder = StateGraph(State).add_node("idle", lambda state: {}).add_edge(START, "idle")
    builder.add_edge("idle", START)  # error: unknown-node
    return builder.compile()


def either_spelling(state: Attempts):
    return {"question": state.get("question") or state.get("Question")}  # warning: unknown-key


StateGraph(Attempts).add_node(either_spelling).add_edge(START, "either_spelling").compile()

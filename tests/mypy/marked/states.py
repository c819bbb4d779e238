from typing import Annotated, TypedDict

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


def joined(old, new):
    return old + new


class Logs(TypedDict):
    by_lambda: Annotated[list, lambda old, new: old + new]
    by_function: Annotated[list, joined]
    latest: Annotated[list, lambda old, new: new]


def log(state: Logs):
    return {
        "by_lambda": state["by_lambda"] + ["seen"],  # error: repeated-write
        "by_function": state["by_function"] + ["seen"],  # error: repeated-write
        "latest": state["latest"] + ["seen"],
    }


StateGraph(Logs).add_node(log).add_edge(START, "log").compile()


def behind_an_unseen_router(router):
    def given_the_state(state):
        return {"question": state["question"] + state["topic"]}  # error: unknown-key

    def perhaps_sent(state):
        return {"question": state["subject"]}

    def choose(state):
        return "perhaps_sent"

    builder = StateGraph(Attempts).add_node(given_the_state).add_node(perhaps_sent)
    builder.add_conditional_edges(START, router)
    builder.add_edge("given_the_state", choose)  # error: unknown-node
    return builder.compile()

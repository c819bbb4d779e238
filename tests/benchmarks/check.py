"""Time and peak memory of `lcel check` on 100 files: `python -m tests.benchmarks.check`.

Each file has a chain and a graph, and imports the file before it and a module of shared prompts.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

FILES = 100
REPEATS = 3
SHARED = """\
from langchain_core.prompts import ChatPromptTemplate

prompt = ChatPromptTemplate.from_template("Answer {question} from {context}")
"""
FEATURE = """\
from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnablePassthrough
from langgraph.graph import END, START, StateGraph

from app import part_{previous} as previous
from app.part_0 import prompt


class State(TypedDict):
    question: str
    answer: str


def retrieve(row):
    return previous.__name__ + row["question"]


model = FakeListChatModel(responses=["yes"])
chain = RunnablePassthrough.assign(context=retrieve) | prompt | model | StrOutputParser()


def answer(state: State):
    return {{"answer": chain.invoke({{"question": state["question"]}})}}


builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_edge(START, "answer")
builder.add_edge("answer", END)
graph = builder.compile()
"""


def measure(root, project="app"):
    """The seconds, the CPU seconds and the peak megabytes of one run, which must find no error."""
    command = [sys.executable, "-m", "lcel", "check", "--python", sys.executable]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--cache-dir", root / "cache", root / project]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes


def after_edits(root, part):
    """Each edit adds a public name, so that mypy must look again at what imports the file."""
    for number in range(REPEATS):
        with (root / f"app/part_{part}.py").open("a") as file:
            print(f"added_{number} = 1", file=file)
        yield measure(root)


def write_project(root):
    (root / "app").mkdir(parents=True)
    (root / "pyproject.toml").touch()
    (root / "app/part_0.py").write_text(SHARED)
    for part in range(1, FILES):
        (root / f"app/part_{part}.py").write_text(FEATURE.format(previous=part - 1))


def in_new_places(root):
    """Projects that the cache has not met, though it has their libraries."""
    for number in range(REPEATS):
        write_project(root / str(number))
        yield measure(root, f"{number}/app")


def main():
    with TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_project(root)
        runs = {
            "First": [measure(root)],
            "Nothing changed": [measure(root) for _ in range(REPEATS)],
            "After an edit to a file that one other imports": [*after_edits(root, FILES // 2)],
            "After an edit to the file that all import": [*after_edits(root, 0)],
            "First, with the libraries cached": [*in_new_places(root)],
        }
    print("| Run | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for name, results in runs.items():
        seconds, cpu, megabytes = zip(*results)
        print(f"| {name} | {median(seconds):.1f} | {median(cpu):.1f} | {max(megabytes):.0f} |")


if __name__ == "__main__":
    main()

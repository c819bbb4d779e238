"""Four workers serve chats with approvals on Postgres, while they are killed and it crashes.

`python -m tests.benchmarks.machines [THREADS]` needs Debian's postgresql, and starts a server of
its own. It fails if lcel loses a turn, repeats a saved tool call, or is not twice as fast.
"""

import gc
import logging
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from uuid import uuid4

import psycopg
from langchain_core import messages
from langgraph import graph, prebuilt, types
from langgraph.checkpoint import postgres
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

import lcel.graph
import lcel.llm
from tests.support import ROOT

WORKERS, KILLS, TRIES = 4, 20, 200
TURNS = 2


@contextmanager
def their_saver(url):
    settings = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    with ConnectionPool(url, kwargs=settings, min_size=1, max_size=8, open=False) as pool:
        yield postgres.PostgresSaver(pool)


OURS = SimpleNamespace(
    **vars(lcel.graph),
    name="lcel",
    AIMessage=lcel.llm.AIMessage,
    saver=lcel.graph.PostgresSaver.from_conn_string,
    stored="SELECT record::text FROM lcel_records",
    durability=None,
)
THEIRS = SimpleNamespace(
    **(vars(graph) | vars(prebuilt) | vars(types)),
    name="LangGraph",
    AIMessage=messages.AIMessage,
    saver=their_saver,
    stored="SELECT encode(blob, 'escape') FROM checkpoint_writes",
    durability=None,
)
THEIRS_WAITING = SimpleNamespace(
    **vars(THEIRS) | {"name": 'LangGraph, `durability="sync"`', "durability": "sync"}
)


def agent(lib, saver, effects):
    """In each turn it looks an order up and, if a person agrees, refunds it."""

    def effect(name):
        receipt = f"receipt-{uuid4().hex}"
        with open(effects, "a") as file:
            file.write(f"{name} {receipt}\n")
        return receipt

    def look_up(order: str) -> str:
        """Find an order."""
        return effect(f"look_up:{order}")

    def refund(order: str) -> str:
        """Pay an order back."""
        lib.interrupt(f"Refund {order}?")
        return effect(f"refund:{order}")

    def model(state):
        last = state["messages"][-1]
        if last.type == "tool":
            return {"messages": [lib.AIMessage(f"Refunded, with {last.content}.")]}
        args = {"order": last.content}
        calls = [{"name": each, "args": args, "id": uuid4().hex} for each in ("look_up", "refund")]
        return {"messages": [lib.AIMessage("", tool_calls=calls)]}

    built = lib.StateGraph(lib.MessagesState).add_node(model)
    built.add_node("tools", lib.ToolNode([look_up, refund])).add_edge("tools", "model")
    built.add_edge(lib.START, "model").add_conditional_edges("model", lib.tools_condition)
    return built.compile(saver)


class Request(NamedTuple):
    thread: int
    turn: int = 0
    is_approval: bool = False
    tries: int = 0


def config_of(thread):
    return {"configurable": {"thread_id": str(thread)}}


def handle(lib, app, request):
    """Give the chat's last text. A request that is sent again first looks how far it came."""
    config, order = config_of(request.thread), f"{request.thread}.{request.turn}"
    if request.tries:
        state = app.get_state(config)
        if state.tasks:
            app.invoke(None, config)
            state = app.get_state(config)
        texts = [each.content for each in state.values.get("messages", ())]
        is_handled = not state.interrupts if request.is_approval else order in texts
        if is_handled:
            return texts[-1]
    given = lib.Command(resume=True) if request.is_approval else {"messages": [("user", order)]}
    return app.invoke(given, config, durability=lib.durability)["messages"][-1].content


def serve(lib, url, effects, pipe):
    logging.disable()  # The pools report each lost connection.
    pipe.poll(None)  # A spare connects only once it is needed.
    while True:
        try:
            with lib.saver(url) as saver:
                app = agent(lib, saver, effects)
                while True:
                    request = pipe.recv()
                    try:
                        pipe.send(handle(lib, app, request))
                    except (psycopg.OperationalError, lcel.graph.ThreadConflictError):
                        pipe.send(None)
        except psycopg.OperationalError:  # It has started while the server was down.
            time.sleep(0.05)


class Service:
    """Each request goes to the next free worker, and is sent again until one has answered it."""

    def __init__(self, lib, url, effects, threads):
        self.arguments, self.waiting = (lib, url, effects), deque(map(Request, range(threads)))
        self.processes, self.busy, self.replies = {}, {}, []
        self.answered = 0
        # They are forked beforehand, so that neither library pays for that or for its import.
        self.spares = [self.forked() for _ in range(WORKERS + KILLS)]
        for _ in range(WORKERS):
            self.start_a_worker()

    def start_a_worker(self):
        pipe, process = self.spares.pop()
        self.processes[pipe] = process

    def forked(self):
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(
            target=serve, args=(*self.arguments, theirs), daemon=True
        )
        process.start()
        theirs.close()
        return ours, process

    def kill(self, pipe):
        self.processes.pop(pipe).kill()
        pipe.close()
        if pipe in self.busy:
            self.again(self.busy.pop(pipe))

    def again(self, request):
        assert request.tries < TRIES, request
        self.waiting.append(request._replace(tries=request.tries + 1))

    def step(self):
        self.hand_out()
        self.collect()

    def hand_out(self):
        for pipe in self.processes.keys() - self.busy.keys():
            if self.waiting:
                self.busy[pipe] = self.waiting.popleft()
                pipe.send(self.busy[pipe])

    def collect(self):
        for pipe in wait(self.busy):
            self.take(self.busy.pop(pipe), pipe.recv())

    def take(self, request, reply):
        self.answered += reply is not None
        if reply is None:
            self.again(request)
        elif not request.is_approval:
            self.waiting.append(request._replace(is_approval=True, tries=0))
        else:
            self.replies.append((request.thread, reply))
            if request.turn + 1 < TURNS:
                self.waiting.append(Request(request.thread, request.turn + 1))


def server(command, folder):
    done = subprocess.run(
        [ROOT / ".ci/postgres", command, folder], check=True, stdout=subprocess.PIPE, text=True
    )
    return done.stdout.strip()


class Trial:
    """One library on a server of its own."""

    def __init__(self, lib, threads, folder):
        self.lib, self.turns, self.folder = lib, threads * TURNS, folder
        self.url, self.effects = server("start", folder), Path(folder, "effects")
        with lib.saver(self.url) as saver:
            saver.setup()
            for is_approval in (False, True):  # So that all is imported before the workers fork.
                handle(lib, agent(lib, saver, os.devnull), Request(-1, 0, is_approval))
        gc.freeze()
        self.service, self.seconds = Service(lib, self.url, self.effects, threads), 0

    def serve_a_share(self, share):
        """Halfway through it a busy worker is killed, and in one share the server too."""
        service, size = self.service, 2 * self.turns / KILLS
        start = time.perf_counter()
        while service.answered < (share + 0.5) * size:
            service.step()
        service.hand_out()
        time.sleep(random.uniform(0, 0.01))
        service.kill(next(iter(service.busy)))
        service.start_a_worker()
        if share == KILLS // 2:
            service.hand_out()
            down = time.perf_counter()
            server("crash", self.folder)
            start += time.perf_counter() - down  # That time is the server's.
        while service.answered < (share + 1) * size:
            service.step()
        while service.busy:
            service.collect()
        self.seconds += time.perf_counter() - start

    def figures(self):
        for pipe in [*self.service.processes]:
            self.service.kill(pipe)
        assert len(self.service.replies) == self.turns
        lost_turns = lost(self.lib, self.url, self.service.replies)
        return self.turns / self.seconds, lost_turns, *repeated(self.lib, self.url, self.effects)


def lost(lib, url, replies):
    with lib.saver(url) as saver:
        app = agent(lib, saver, os.devnull)

        def is_kept(thread, reply):
            texts = [each.content for each in app.get_state(config_of(thread)).values["messages"]]
            return reply.startswith("Refunded") and reply in texts and len(texts) == 5 * TURNS

        return sum(not is_kept(*each) for each in replies)


def repeated(lib, url, effects):
    """How many calls ran again after their result was saved, and how many before."""
    with psycopg.connect(url) as connection:
        texts = (text for (text,) in connection.execute(lib.stored))
        saved = {each for text in texts for each in re.findall("receipt-[0-9a-f]{32}", text)}
    receipts = defaultdict(list)
    for name, receipt in map(str.split, effects.read_text().splitlines()):
        receipts[name].append(receipt)
    assert all(saved.intersection(each) for each in receipts.values())
    earlier = [receipt for each in receipts.values() for receipt in each[:-1]]
    after = len(saved.intersection(earlier))
    return after, len(earlier) - after


def main(threads=1000):
    with ExitStack() as stack:
        trials = []
        for lib in (OURS, THEIRS, THEIRS_WAITING):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            stack.callback(server, "stop", folder)
            trials.append(Trial(lib, threads, folder))
        for share in range(KILLS):  # They take turns, so that other load falls on both alike.
            for trial in trials:
                trial.serve_a_share(share)
        rows = [trial.figures() for trial in trials]
    print("| | Turns a second | Lost turns | Saved calls run again | Unsaved ones |")
    print("|---|--:|--:|--:|--:|")
    for trial, row in zip(trials, rows):
        print(f"| {trial.lib.name} |", *(f"{each:,.0f} |" for each in row))
    (ours, lost_turns, saved_calls, _), (theirs, *_), _ = rows
    print(f"lcel is {ours / theirs:.2f} times as fast as LangGraph's default. The target is 2.")
    return bool(lost_turns or saved_calls or ours < 2 * theirs)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

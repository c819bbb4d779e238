"""The programs in docs/examples, run as a user would."""

import json
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Event

import pytest

from tests.llm.server import asks, event, says
from tests.mypy import checkers
from tests.support import PATIENCE, ROOT, run_python

EXAMPLES = ROOT / "docs/examples"


def test_the_quickstart_runs_and_shows_the_bug():
    shown = run_python(EXAMPLES / "quickstart.py")
    assert "Rain or shine" in shown
    (error,) = (line for line in shown.splitlines() if ": error: " in line)
    assert '"chain" needs key "mood"' in error


def test_files_are_summed_up(tmp_path):
    (notes := tmp_path / "notes.txt").write_bytes("\ufeff\r\nPlain 潮 words\r\n".encode())
    shown = run_python("-X", "utf8", EXAMPLES / "file_summaries.py", notes, ROOT / "README.md")
    assert "notes.txt: Plain 潮 words (3 words" in shown
    assert "README.md: lcel" in shown


def test_retrieval_streams_its_sources_and_then_the_answer(tmp_path, server):
    (notes := tmp_path / "notes.txt").write_text("Owls hunt at night.\n\nBees dance.")
    command = EXAMPLES / "retrieval.py", "When do OWLS hunt?", notes
    assert run_python(*command) == "Source: notes.txt, paragraph 1\nOwls hunt at night.\n"
    server.script.append(says("At ", "night."))
    assert run_python(*command, "--url", server.url).endswith("paragraph 1\nAt night.\n")


def test_the_tool_loop_answers_or_stops_at_its_limit(server):
    assert run_python(EXAMPLES / "tool_loop.py").endswith("1416 hours.\n")
    server.script += [says(calls=[asks("multiply", '{"a": 1}'), asks("multiply", "{", "c2")])] * 2
    with pytest.raises(AssertionError, match="No answer after 2 steps"):
        run_python(EXAMPLES / "tool_loop.py", "--steps", 2, "--url", server.url)
    assert [each["role"] for each in server.requests[1]["messages"][2:]] == ["tool", "tool"]


@pytest.mark.parametrize(("steps", "partial"), [(20, False), (7, True)])
def test_the_weekly_report_pauses_and_resumes_in_a_new_process(tmp_path, steps, partial):
    command = EXAMPLES / "weekly_report.py", (folder := tmp_path / "team")
    draft = run_python(*command, "--steps", steps)
    assert "south is down from 80 to 50" in draft
    assert ("PARTIAL" in draft, "supplier is late" in draft) == (partial, not partial)
    assert not (folder / "report.md").exists()
    assert run_python(*command, "--answer", "Yes").startswith("Published")
    assert draft.startswith((folder / "report.md").read_text())


@contextmanager
def refund_service(*options):
    """The service in a process of its own, and a function that sends it a request."""
    command = [sys.executable, EXAMPLES / "refund_service.py", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:

        @contextmanager
        def request(path, body=None):
            with closing(HTTPConnection("127.0.0.1", port, timeout=6 * PATIENCE)) as connection:
                connection.request("POST" if body else "GET", path, body and json.dumps(body))
                with connection.getresponse() as response:
                    yield response

        try:
            port = int(process.stdout.readline().rpartition(":")[2])
            yield request
        finally:
            process.terminate()
            _, complaints = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in complaints


def events_of(response):
    for line in response:
        if line.startswith(b"event: "):
            yield line[7:].decode().strip(), json.loads(next(response).removeprefix(b"data: "))


def test_the_service_pays_only_on_a_true_answer():
    with refund_service() as request:

        def post(path, **body):
            with request(f"/threads/1/{path}", body) as response:
                return [*events_of(response)]

        with request("/threads/1") as response:
            assert response.status == 404
        with request("/threads/1/messages", {"txt": "Hi"}) as response:
            assert response.status == 400
        (kind, asked), _ = post("messages", text="Please refund order 7")
        assert (kind, asked["text"]) == ("question", "Refund order 7?")
        ((kind, why),) = post("answer", id=asked["id"], answer={"approved": False})
        assert (kind, "still waiting" in why) == ("refused", True)
        with request("/threads/1") as response:
            assert json.load(response) == {"chat": ["Please refund order 7"], "questions": [asked]}
        tokens = [("token", word) for word in ("Order ", "7 ", "is ", "refunded.")]
        assert post("answer", id=asked["id"], answer=True) == [*tokens, ("done", None)]
        assert [kind for kind, _ in post("answer", id=asked["id"], answer=True)] == ["refused"]


def test_a_client_that_leaves_ends_the_models_request_and_frees_its_thread(server):
    hung_up = Event()

    def one_token_and_no_more(exchange):
        exchange.begin(event({"role": "assistant", "content": "Let\nme"}))
        if exchange.rfile.read(1) == b"":
            hung_up.set()

    server.script += [one_token_and_no_more, says("Hello")]
    with refund_service("--url", server.url) as request:
        with request("/threads/1/messages", {"text": "Hi"}) as response:
            assert next(events_of(response)) == ("token", "Let\nme")
        assert hung_up.wait(PATIENCE)
        with request("/threads/1/messages", {"text": "Again"}) as response:
            assert [*events_of(response)] == [("token", "Hello"), ("done", None)]
        with request("/threads/1") as response:
            assert json.load(response)["chat"] == ["Hi", "Again", "Hello"]


def test_the_examples_pass_strict_pyright(tmp_path):
    sources = {path.stem: path.read_text("utf-8") for path in EXAMPLES.glob("*.py")}
    assert checkers.pyright(tmp_path, checkers.write(tmp_path, sources), mode="strict") == []


def test_the_examples_pass_strict_mypy_without_a_cast_or_an_ignore(tmp_path):
    assert run_python("-m", "mypy", "--cache-dir", tmp_path, EXAMPLES).startswith("Success")
    sources = "".join(path.read_text("utf-8") for path in EXAMPLES.glob("*.py"))
    assert not re.search(r"\bcast\b|(type|pyright): ignore", sources)

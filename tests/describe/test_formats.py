"""Each format, read by the real program, with awkward names in it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from wcwidth import wcswidth

from lcel import RouterRunnable, RunnableBranch, RunnableLambda
from tests.support import inc

NAMES = [
    'a"]; x --> y["',
    "(a) [b] {c} |d|",
    "two\nlines",
    "潮汐",
    "end",
    "<b>&amp;#35;",
    "\\N",
    "%%",
    "`a`",
    "direction LR",
]
STEPS = {name: RunnableLambda(inc, name=name) for name in NAMES}
PIPE = (
    RunnableBranch((STEPS[NAMES[0]], STEPS["end"]), STEPS["潮汐"].with_fallbacks([STEPS["%%"]]))
    | (RunnableLambda(inc) | STEPS).with_retry()
    | RouterRunnable(STEPS)
)
needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


@pytest.mark.skipif("NODE_PATH" not in os.environ, reason="needs mermaid and jsdom on NODE_PATH")
def test_mermaids_parser_finds_exactly_the_nodes_and_edges():
    graph, script = PIPE.get_graph(), Path(__file__).with_name("parse-mermaid.cjs")
    found = subprocess.check_output(["node", script], input=graph.draw_mermaid().encode())
    assert json.loads(found) == {"nodes": len(graph.nodes), "edges": len(graph.edges)}


def test_no_label_reads_as_mermaids_statement_of_direction():
    assert "direction LR" not in PIPE.get_graph().draw_mermaid()


def test_branches_fallbacks_and_retries_show_as_such():
    labels = {edge.data for edge in PIPE.get_graph().edges if edge.conditional}
    assert labels >= {"else", "fallback", "retry: 3 attempts", "key 'end'"}


def test_boxes_stay_aligned_around_wide_letters():
    lines = (STEPS["潮汐"] | STEPS["two\nlines"]).get_graph().draw_ascii().splitlines()
    middle = next(n for n, line in enumerate(lines) if "潮汐" in line)
    assert len({wcswidth(line.rstrip()) for line in lines[middle - 1 : middle + 2]}) == 1


@needs_dot
def test_graphviz_draws_it_and_a_notebook_shows_it(tmp_path):
    picture = PIPE.get_graph().draw_png(tmp_path / "pipe.png")
    assert picture.startswith(b"\x89PNG")
    assert (tmp_path / "pipe.png").read_bytes() == picture
    assert PIPE._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")


def test_without_graphviz_a_notebook_shows_mermaid_and_a_png_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert list(PIPE._repr_mimebundle_()) == ["text/vnd.mermaid"]
    with pytest.raises(Exception, match="Graphviz"):
        PIPE.get_graph().draw_png()

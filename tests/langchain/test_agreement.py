"""Signatures and generated pipelines agree in both libraries, apart from the listed differences."""

import inspect
import re

import pytest
from hypothesis import HealthCheck, assume, given, settings

import lcel
from lcel.laws import strategies
from lcel.laws.calls import see
from lcel.laws.runs import heard, trees
from tests.langchain.libraries import OURS, THEIRS
from tests.langchain.twin import twin
from tests.support import tries

MODES = strategies.modes("invoke", "ainvoke", "batch", "abatch", "stream", "astream")
generated = settings(max_examples=tries(300), suppress_health_check=list(HealthCheck))


@generated
@given(strategies.pipelines(), MODES, strategies.texts())
def test_results_chunks_and_errors_agree(step, mode, x):
    # Their async streams leave tasks behind after an error, which would spoil later tests.
    assume(mode != "astream" or not re.search("refuse|until", repr(step)))
    assume(not re.search("(?s)Router.*suffix", repr(step)))  # See "router keywords".
    assume("batch" not in mode or "fallbacks" not in repr(step))  # See "other errors".
    assert see(step, mode, [x]) == see(twin(step), mode, [x])


@generated
@given(strategies.pipelines("never", recovering=False), MODES, strategies.texts())
def test_run_trees_agree(step, mode, x):
    assume(not re.search("Router|Configurable|Binding|bind|with_config", repr(step)))
    assert trees(heard(step, mode, x)) == trees(heard(twin(step), mode, x))


CALLABLES = {
    prefix + name: (getattr(ours, name), getattr(theirs, name))
    for prefix, ours, theirs, names in [
        ("", OURS, THEIRS, lcel.__all__),
        ("Runnable.", OURS.Runnable, THEIRS.Runnable, dir(OURS.Runnable)),
    ]
    for name in names
    if not name.startswith("_") and inspect.isfunction(getattr(theirs, name, None))
} | {
    name: (getattr(OURS, name), getattr(THEIRS, name))
    for name in lcel.__all__
    if name.startswith("Runnable") and name != "RunnableConfig" and hasattr(THEIRS, name)
}


@pytest.mark.parametrize("name", CALLABLES)
def test_an_argument_is_passed_as_it_is_there(name):
    """By position, by keyword or either way. Their pydantic `name` goes with our other keywords."""
    ours, theirs = (inspect.signature(each).parameters for each in CALLABLES[name])
    named = [p for p in theirs.values() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    assert {p.name for p in named} - {*ours} <= {"name"}
    assert {p.name: p.kind for p in named if p.name in ours} == {
        p.name: ours[p.name].kind for p in named if p.name in ours
    }

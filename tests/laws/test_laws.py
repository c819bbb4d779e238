"""Every law, on seeded cases. LCEL_EXAMPLES and LCEL_SEED choose another search."""

import os
import re
from importlib import import_module

import pytest

from lcel import RunnableLambda, RunnableParallel
from lcel.laws import LAWS, LawBroken, base, reference, steps, strategies
from tests.laws import page
from tests.support import ROOT, tries

EXAMPLES = int(os.environ.get("LCEL_EXAMPLES", tries(50)))
SEED = int(os.environ.get("LCEL_SEED", 0))


@pytest.mark.parametrize("name", LAWS)
def test_law(name):
    LAWS[name].check(examples=EXAMPLES, seed=SEED)


def test_the_page_states_exactly_these_laws():
    assert page.PAGE.read_text("utf-8") == page.text()


def test_the_tour_states_its_twelve_as_the_source_does():
    tour = (ROOT / "docs/semantics.md").read_text("utf-8")
    stated = re.findall(r"^- \*\*(\w+)\*\*: (.*)$", tour, re.M)
    assert len(stated) == 12
    assert stated == [(name, LAWS[name].statement) for name, _ in stated]


def test_a_counterexample_shrinks_and_prints_as_code_that_fails_again():
    with pytest.raises(LawBroken) as caught:  # This law needs steps that cannot fail.
        LAWS["pick_projects"].check(b=strategies.pipelines())
    assert len(repr(caught.value.case["b"])) < 80
    with pytest.raises(LawBroken):
        exec(caught.value.code, {})


@pytest.mark.parametrize("module", base._VOCABULARY)
def test_each_module_that_a_counterexample_may_import_from_exists(module):
    import_module(module)


def test_the_reference_runs_none_of_the_librarys_operations(monkeypatch):
    step = (RunnableLambda(lambda x: x + "!") | {"size": lambda x: len(x)}).with_retry()
    monkeypatch.delattr("lcel.core.compiled.CompiledStep._operations")
    assert reference.invoke(step, "a") == {"size": 2}
    assert list(reference.stream(step, "ab")) == [{"size": 3}]


def test_the_reference_adds_up_the_chunks_of_picked_keys():
    step = RunnableParallel(left=RunnableLambda(steps.echo)).pick(["left"]) | steps.as_text
    LAWS["streams_match_reference"](step=step, mode="stream", chunks=["xy"], config={})

"""Generated pipelines do the same in both libraries, apart from the listed differences."""

import re

from hypothesis import HealthCheck, assume, given, settings

from lcel.laws import strategies
from lcel.laws.calls import see
from lcel.laws.runs import heard, trees
from tests.langchain.twin import twin

MODES = strategies.modes("invoke", "ainvoke", "batch", "abatch", "stream", "astream")
generated = settings(max_examples=300, suppress_health_check=list(HealthCheck))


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

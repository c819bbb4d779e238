"""The benchmark compares like with like. Nothing is timed here."""

import pytest

from tests.benchmarks.speed import jobs
from tests.benchmarks.workloads import WORKLOADS


@pytest.mark.parametrize("name", WORKLOADS)
def test_all_three_give_the_same_result(name):
    by_hand, ours, theirs = jobs(name)
    assert by_hand() == ours() == theirs()

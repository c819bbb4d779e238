"""The plugin's cases, as the command sees them on each library's classes."""

import pytest

from tests.mypy import checkers
from tests.mypy.score import cases, on_langchain, score


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.fixture(scope="module")
def errors(folder):
    return checkers.lcel(folder, checkers.write(folder, cases() | on_langchain(folder, cases())))


def test_it_catches_every_bug_and_raises_no_false_alarm(errors):
    found = score(cases(), errors)
    assert (found.missed, found.false_alarms) == ([], [])


def test_on_langchain_it_misses_only_what_their_types_leave_open(folder, errors):
    found = score(on_langchain(folder, cases()), errors)
    assert found.false_alarms == []
    assert found.missed == [
        "theirs_calls__bad_with_config_value_type",  # Their `with_config` takes any value.
        "theirs_graphs__bad_result",  # The values in their graph's output are `Any`.
    ]

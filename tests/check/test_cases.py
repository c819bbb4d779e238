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


def test_it_misses_only_what_hangs_on_a_union_and_raises_no_false_alarm(errors):
    found = score(cases(), errors)
    assert found.false_alarms == []
    assert found.missed == [
        "agents__bad_tool_calls_of_any_message",
        "agents__bad_usage_may_be_missing",
    ]


def test_on_langchain_it_misses_only_what_their_types_leave_open(folder, errors):
    found = score(on_langchain(folder, cases()), errors)
    assert found.false_alarms == []
    assert found.missed == [
        "theirs_calls__bad_with_config_value_type",  # Their `with_config` takes any value.
        # In these, LangGraph drops a key that nothing reads, which is only a warning.
        "theirs_flow__bad_unannotated_node_key",
        "theirs_graphs__bad_command",
        "theirs_graphs__bad_declared_update",
        "theirs_graphs__bad_lambda_writes_a_key",
        "theirs_graphs__bad_methods_as_nodes",
        "theirs_graphs__bad_private_keys",
        "theirs_graphs__bad_pydantic_state_fields",
        "theirs_graphs__bad_result",  # The values in their graph's output are `Any`.
    ]

"""The programs in `cases/`, under each checker and at run time."""

import gc
import runpy
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version

from tests.mypy import checkers
from tests.mypy.score import CASES, FIRST, cases, on_langchain, score, strictly_typed

MESSAGES = Path(__file__).with_name("messages.txt")
PIPELINES = [*FIRST, "guides", "habits", "recipes"]
IS_OLDER = Version(version("mypy")) < Version("2.5")
newest_only = pytest.mark.skipif(IS_OLDER, reason="mypy's own messages change with its version")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.fixture(scope="module")
def errors(folder, cache):
    sources = strictly_typed() | on_langchain(folder, cases(*PIPELINES))
    return checkers.mypy(folder, checkers.write(folder, sources), cache=cache)


def test_the_plugin_catches_every_bug_and_raises_no_false_alarm(errors):
    found = score(strictly_typed(), errors)
    wrong = found.missed + [each.module for each in found.false_alarms]
    # Before 2.5, mypy takes no `Literal[...]` as an argument, and its inference goes astray once.
    known = ["agents__ok_two_questions_of_two_types", "realistic__ok_map_reduce_summary"]
    assert sorted(wrong) == known * IS_OLDER


@newest_only
def test_the_messages_are_exactly_these(errors):
    ours = cases()
    found = [f"{module}:{line}: {message}" for module, line, message in errors if module in ours]
    assert sorted(found) == MESSAGES.read_text(encoding="utf-8").splitlines()


@newest_only
def test_on_langchain_only_its_own_signatures_get_in_the_way(folder, errors):
    found = score(on_langchain(folder, cases(*PIPELINES)), errors)
    assert found.missed == ["theirs_calls__bad_with_config_value_type"]
    assert {each.module for each in found.false_alarms} == {
        # Their `chain` is not declared to take a function with a config.
        "theirs_callables__bad_chain_decorator_input",
        "theirs_callables__ok_chain_decorator_with_config",
        # Their `RunnableParallel` has no parameter for its output.
        "theirs_habits__ok_generic_class_with_a_chain",
    }


@newest_only
@pytest.mark.parametrize(
    ("checker", "least_caught", "most_false"),
    [(checkers.mypy_alone, 33, 2), (checkers.pyright, 31, 0)],
)
def test_annotations_alone(tmp_path, plain_cache, checker, least_caught, most_false):
    if checker is checkers.mypy_alone:
        checker = partial(checker, cache=plain_cache)
    sources = cases(*FIRST)
    exact = cases("results")
    errors = checker(tmp_path, checkers.write(tmp_path, sources | exact))
    found = score(sources, errors)
    assert len(found.caught) >= least_caught
    assert len({each.module for each in found.false_alarms}) <= most_false
    results = score(exact, errors)
    assert len(results.caught) >= 6
    # No annotation takes an error out of a union, and `bind` is declared by returns.
    beyond = {"results__ok_recover_removes_its_error", "results__ok_bind_in_a_lambda"}
    assert {each.module for each in results.false_alarms} <= beyond


@newest_only
def test_an_agent_is_typed_for_strict_pyright(tmp_path):
    sources = cases("agents")
    errors = checkers.pyright(tmp_path, checkers.write(tmp_path, sources), mode="strict")
    found = score(sources, errors)
    # Only the plugin sees from one call to another, or into the nodes.
    assert [name.removeprefix("agents__bad_") for name in found.missed] == [
        "answer_lacks_a_key",
        "context_attribute_from_get_runtime",
        "context_read_in_a_tool",
        "dict_for_a_declared_bool",
        "resume_of_another_type",
        "state_of_an_unknown_thread",
        "text_for_a_bool_asked_in_a_tool",
        "update_read_as_a_state",
        "values_of_a_fresh_thread",
    ]
    assert {each.module for each in found.false_alarms if "__ok_" in each.module} == {
        "agents__ok_interrupt_key",
        "agents__ok_lambda_after_a_typed_step",  # pyright types an operand before its operator.
        "agents__ok_sse_loop_unpacked",
    }


@pytest.mark.parametrize("case", sorted(CASES.glob("*/*.py")), ids=lambda case: case.stem)
def test_a_case_raises_only_if_it_has_a_bug(case):
    with warnings.catch_warnings(action="ignore"):
        if case.name.startswith("ok_"):
            runpy.run_path(str(case), run_name="__main__")
            return
        with pytest.raises(Exception) as raised:
            runpy.run_path(str(case), run_name="__main__")
        kind = raised.type
        del raised
        gc.collect()  # A bad program may leave a coroutine that warns as it is collected.
    assert not issubclass(kind, ImportError | NameError | SyntaxError)

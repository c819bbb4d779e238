"""A subclass's own `batch`, inside a pipeline."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lcel import Runnable, RunnablePassthrough, ensure_config
from lcel.laws.steps import Bulk
from tests.support import Recorder, call, modes

BATCHES = modes("batch", "abatch")


class Own(Runnable):
    def __init__(self, whole):
        self.whole = whole

    def invoke(self, input, config=None):
        raise NotImplementedError

    def batch(self, inputs, config=None, **_):
        return self.whole(inputs)

    async def abatch(self, inputs, config=None, **_):
        return self.whole(inputs)


def piped(whole):
    return RunnablePassthrough() | Own(whole)


@BATCHES
@pytest.mark.parametrize("count", [999, 1001])
def test_it_must_give_one_result_for_each_input(mode, count):
    step = piped(lambda _: [0] * count)
    with pytest.raises(ValueError, match=f"gave {count} results for 1000 inputs"):
        call(step, mode, range(1000))
    assert call(step, mode, range(count)) == [0] * count


@BATCHES
def test_its_error_is_that_of_every_input(mode):
    errors = call(piped(lambda _: 1 / 0), mode, "abc", return_exceptions=True)
    assert [*map(type, errors)] == [ZeroDivisionError] * 3


@BATCHES
def test_an_interrupt_in_it_ends_every_run(mode):
    class Stop(BaseException): ...

    def stop(_):
        raise Stop

    with pytest.raises(Stop):
        call(piped(stop), mode, "ab", {"callbacks": [recorder := Recorder()]})
    assert [type(run.error) for run in recorder.under(None)] == [Stop, Stop]


@BATCHES
def test_calls_inside_it_inherit_only_a_config_that_all_inputs_share(mode):
    step = piped(lambda inputs: [ensure_config()["tags"]] * len(inputs))
    assert call(step, mode, "ab", {"tags": ["t"]}) == [["t"], ["t"]]
    assert call(step, mode, "ab", [{"tags": ["a"]}, {"tags": ["b"]}]) == [[], []]


@BATCHES
@pytest.mark.parametrize("sent", [False, True])
def test_it_is_asked_to_return_its_errors_so_that_each_input_keeps_its_own(mode, sent):
    step = RunnablePassthrough() | Bulk(refuses="b")
    with ThreadPoolExecutor() as pool:
        config = {"executor": pool if sent else None}
        results = call(step, mode, "ab" * 40, config, return_exceptions=True)
    assert [*map(type, results)] == [str, ValueError] * 40

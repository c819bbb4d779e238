import pytest

from lcel import AddableDict, RunnableLambda, aadd, add
from tests.support import feed, run


def test_rows_add_from_either_side_and_only_to_rows():
    assert {"a": "x"} + AddableDict(a="y", b=None) == {"a": "xy", "b": None}
    with pytest.raises(TypeError):
        AddableDict() + 1
    with pytest.raises(TypeError):
        1 + AddableDict()


def test_add_is_strict_where_a_step_takes_the_last():
    chunks = [AddableDict(a={"n": 1}, b="x"), AddableDict(a={"n": 2}, b="y")]
    assert list(RunnableLambda(dict).transform(iter(chunks))) == [{"a": {"n": 2}, "b": "xy"}]
    for strict in (add, lambda chunks: run(aadd(feed(*chunks))), lambda c: c[0] + c[1]):
        with pytest.raises(TypeError):
            strict(chunks)


@pytest.mark.parametrize("chunk", ["a", b"a", (1,), [1]])
def test_a_million_chunks_add_up(chunk):
    """Adding them one by one would take hours."""
    assert add([chunk] * 1_000_000) == chunk * 1_000_000


def whole_of(*chunks):
    [whole] = RunnableLambda(lambda value: value).transform(iter(chunks))
    return whole


def test_none_in_a_stream_takes_nothing_away():
    assert whole_of(None, "Dear ", None, "Ada", None) == "Dear Ada"


@pytest.mark.parametrize(
    "chunks",
    [
        ["Dear ", "Ada", {"tokens": 2}],
        [[1], "two"],
        [AddableDict(text="Dear "), AddableDict(text=1)],
    ],
)
def test_a_chunk_that_would_wipe_out_earlier_pieces_is_refused(chunks):
    with pytest.raises(TypeError, match="would be lost"):
        whole_of(*chunks)


def test_a_handler_does_not_mind_a_stream_of_several_kinds():
    def mixed(_):
        yield from ("Dear ", {"tokens": 1})

    step = RunnableLambda(mixed).with_listeners(on_end=id)
    assert list(step.stream(0)) == ["Dear ", {"tokens": 1}]

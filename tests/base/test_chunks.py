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

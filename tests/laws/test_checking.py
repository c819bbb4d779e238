import pytest

from lcel import Runnable, RunnableLambda
from lcel.laws import LawBroken, check_laws
from tests.support import ainc


class Shout(Runnable):
    def invoke(self, input, config=None, **kwargs):
        return input.upper()


class BadStream(Shout):
    def stream(self, input, config=None, **kwargs):
        yield from input


class BadBatch(Shout):
    def batch(self, inputs, *args, **kwargs):
        return super().batch(inputs, *args, **kwargs)[::-1]


class Forgetful(Shout):
    def batch(self, inputs, *args, **kwargs):
        return super().batch([*dict.fromkeys(inputs)], *args, **kwargs)


class BadAsync(Shout):
    async def ainvoke(self, input, config=None, **kwargs):
        return input


def test_lawful_steps_pass():
    assert check_laws(Shout(), ["ab", "c", 3]) is None
    assert check_laws(RunnableLambda(ainc), [1]) is None


@pytest.mark.parametrize(
    ("step", "law"),
    [
        (BadStream(), "stream_adds_up"),
        (BadBatch(), "batch_is_invoke"),
        (Forgetful(), "batch_is_invoke"),
        (BadAsync(), "async_equals"),
    ],
)
def test_a_method_that_disagrees_with_invoke_is_caught(step, law):
    with pytest.raises(LawBroken, match=rf"(?s)^{law}.*skip=\['{law}"):
        check_laws(step, ["ab", "c"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((str.upper, ["a"]), "needs a Runnable"),
        ((Shout(), "ab"), "list of inputs"),
        ((Shout(), []), "no inputs"),
        ((Shout(), [1]), "raised on every input"),
    ],
)
def test_a_check_that_could_not_fail_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_laws(*arguments)

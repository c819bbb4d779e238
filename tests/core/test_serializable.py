from typing import ClassVar

import pytest
from pydantic import Field, PrivateAttr, field_validator

from lcel import RunnableSerializable


class Base(RunnableSerializable):
    def invoke(self, input, config=None, **kwargs):
        return input


class Tagger(Base):
    LIMIT: ClassVar[int] = 1
    prefix: str
    seen: list = []  # noqa: RUF012
    tags: list = Field(default_factory=list)
    size: int = Field(3, description="How many")
    _cache: dict = PrivateAttr(default_factory=dict)


def test_each_instance_gets_its_own_defaults_pydantics_included():
    first, second = Tagger(prefix="a"), Tagger(prefix="a")
    assert first == second
    assert hash(first) == hash(second)
    first.seen.append(1), first.tags.append(1), first._cache.update(a=1)
    assert first != second
    assert second._cache == {}
    assert repr(second) == "Tagger(prefix='a', seen=[], tags=[], size=3)"


def test_a_required_field_is_asked_for():
    with pytest.raises(TypeError, match="needs prefix="):
        Tagger()


@pytest.mark.parametrize(
    "body",
    [
        {"n": Field(1, gt=0), "__annotations__": {"n": int}},
        {"check": field_validator("n")(lambda cls, n: n)},
        {"model_post_init": lambda self, context: None},
    ],
)
def test_what_needs_pydantic_is_refused_with_the_remedy(body):
    with pytest.raises(TypeError, match="__init__"):
        type("Checked", (Base,), body)

from typing import Annotated, Generic, Literal, NotRequired, Optional, TypedDict, TypeVar

import pydantic
import pytest
import typing_extensions

from lcel.describe.pydantic import adapter

T = TypeVar("T")


class Point(TypedDict):
    """A place."""

    x: Annotated[int, pydantic.Field(description="East")]
    label: NotRequired[str]


class Tree(TypedDict):
    at: Point
    children: "NotRequired[list[Tree]]"


class Page(TypedDict, Generic[T]):
    items: list[T]


class Loose(Point, total=False):
    z: int


class Modern(typing_extensions.TypedDict):
    at: Point


@pytest.mark.parametrize(
    ("annotation", "wrap"),
    [
        (Point, lambda point: point),
        (Loose, lambda point: point),
        (list[Point], lambda point: [point]),
        (tuple[Point, ...], lambda point: (point,)),
        (dict[Literal["a"], Point | None], lambda point: {"a": point}),
        (Optional[Point], lambda point: point),  # noqa: UP045
        (Annotated[list[Point], pydantic.Field(min_length=1)], lambda point: [point]),
        (Page[Point], lambda point: {"items": [point]}),
        (Modern, lambda point: {"at": point}),
        (Tree, lambda point: {"at": {"x": 0}, "children": [{"at": point}]}),
    ],
)
def test_a_typed_dict_is_validated_wherever_it_stands(annotation, wrap):
    assert adapter(annotation).validate_python(wrap({"x": "1"})) == wrap({"x": 1})
    with pytest.raises(pydantic.ValidationError, match="Field required"):
        adapter(annotation).validate_python(wrap({"label": "no x"}))


def test_the_schema_keeps_the_name_the_docstring_and_what_is_required():
    schema = adapter(Point).json_schema()
    assert (schema["title"], schema["description"]) == ("Point", "A place.")
    assert schema["required"] == ["x"]
    assert schema["properties"]["x"]["description"] == "East"


def test_a_local_class_may_refer_to_itself_and_keeps_its_config():
    @pydantic.with_config(extra="forbid")
    class Link(TypedDict):
        next: "Link | None"

    assert adapter(Link).validate_python({"next": {"next": None}}) == {"next": {"next": None}}
    with pytest.raises(pydantic.ValidationError, match="Extra inputs"):
        adapter(Link).validate_python({"next": None, "other": 1})

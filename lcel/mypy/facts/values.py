"""What a rule can ask about a value. Its type is worked out only if one does."""

from collections.abc import Callable
from functools import cached_property

from mypy.types import FunctionLike, Instance, NoneType, TupleType, Type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.needs import Needs
from lcel.mypy.algebra.shapes import (
    Each,
    MayNarrowTo,
    Shape,
    arguments,
    as_row,
    literal,
    members,
    part,
)
from lcel.mypy.facts.records import Kind, Value
from lcel.mypy.pipelines.rows import as_type
from lcel.mypy.pipelines.wording import describe
from lcel.mypy.syntax.checker import Checker

NUMBERS = ("builtins.int", "builtins.float", "builtins.bool")


class Known:
    """A `Value` of the shape that `find` gives."""

    def __init__(self, checker: Checker, find: Callable[[], Shape]) -> None:
        self._checker = checker
        self._find = find

    @classmethod
    def of(cls, checker: Checker, shape: Shape) -> "Known":
        return cls(checker, lambda: shape)

    def like(self, shape: Shape) -> "Known":
        """Another value in the same program."""
        return Known.of(self._checker, shape)

    @cached_property
    def shape(self) -> Shape:
        return self._find()

    @property
    def type(self) -> Type:
        return as_type(self._checker, self.shape)

    @property
    def kind(self) -> Kind:
        kinds = {kind_of(each) for each in members(self.shape)}
        first, *others = kinds - {"none"} or kinds
        return "" if others else first

    @property
    def is_an_enum(self) -> bool:
        classes = (each.type for each in members(self.shape) if isinstance(each, Instance))
        return any(each.is_enum for each in classes)

    def __str__(self) -> str:
        return describe(self._checker, self.shape)

    def fits(self, declared: Value) -> bool:
        assert isinstance(declared, Known)
        wanted = {kind_of(each) for each in members(declared.shape)}
        if self.kind == "none" or (self.kind == "list" and "list" in wanted):
            return True
        return self._may_be(self.shape, declared.shape)

    @property
    def item(self) -> "Known":
        return Known(self._checker, lambda: part(self.shape, None))

    def _may_be(self, have: Shape, need: Shape) -> bool:
        # Which text a `str` is, only the run can tell, and it may have ruled out a part of a union.
        if isinstance(need, Type) and any(map(literal, members(need))):
            need = MayNarrowTo(need)
        needs = Needs(lambda shape: as_type(self._checker, shape))
        return not all(needs.require(each, need) for each in members(have))


def kind_of(shape: Shape) -> Kind:
    if isinstance(shape, NoneType):
        return "none"
    if isinstance(shape, FunctionLike) or library_instance(shape, "Runnable"):
        return "code"
    if library_instance(shape, "BaseMessage"):
        return "message"
    if as_row(shape):
        return "dict"
    held = getattr(literal(shape), "fallback", shape)
    if isinstance(held, Instance) and held.type.has_base("builtins.str"):
        return "text"
    if isinstance(held, Instance) and held.type.fullname in NUMBERS:
        return "number"
    if isinstance(held, Instance) and held.type.has_base("builtins.bytes"):
        return ""  # To mypy it is a sequence of numbers.
    is_a_record = isinstance(shape, TupleType) and shape.partial_fallback.type.is_named_tuple
    if isinstance(shape, Each) or (arguments(shape, "typing.Sequence") and not is_a_record):
        return "list"
    return "pending" if arguments(shape, "typing.Coroutine") else ""

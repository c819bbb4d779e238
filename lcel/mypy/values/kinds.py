"""What kind of thing a type is, as the running program would find it."""

from collections.abc import Sequence

from mypy.erasetype import erase_type
from mypy.nodes import TypeInfo
from mypy.subtypes import is_subtype
from mypy.types import (
    FunctionLike,
    Instance,
    LiteralType,
    NoneType,
    ProperType,
    TupleType,
    Type,
    TypedDictType,
    TypeType,
    TypeVarType,
    get_proper_type,
)

from lcel.mypy.algebra.names import (
    CONFIGS,
    is_library_class,
    library_base,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.needs import is_text_enum, is_twin
from lcel.mypy.algebra.shapes import arguments, as_row, is_unknown, members
from lcel.mypy.syntax.checker import Checker

#: A value that is declared as one of these is really of a subclass, and has what any of them has.
FAMILIES: dict[str, tuple[str, ...]] = {
    "BaseMessage": ("AIMessage", "AIMessageChunk", "ToolMessage"),
    "PromptValue": ("StringPromptValue", "ChatPromptValue"),
    "Generation": ("ChatGeneration",),
}
#: What mypy takes `list[str]` and its kin for, where they stand as values.
TYPE_FORMS = ("_SpecialForm", "GenericAlias", "UnionType")
HOMES = (
    "langchain_core.messages",
    "langchain_core.outputs",
    "langchain_core.prompt_values",
    "lcel.llm",
)


def options(held: Type) -> list[ProperType]:
    """The types that a value may have. That it may be None is not for this checker to say."""
    found = (each for each in members(held) if isinstance(each, ProperType))
    return [each for each in found if not isinstance(each, NoneType)]


def is_config(held: Type) -> bool:
    typed = (each for each in options(held) if isinstance(each, TypedDictType))
    return any(each.fallback.type.fullname in CONFIGS for each in typed)


def is_exactly(held: ProperType, name: str) -> bool:
    """Whether it is the library's class of this name, and no subclass."""
    return isinstance(held, Instance) and library_name(held.type.fullname) == name


def is_librarys(held: ProperType) -> bool:
    """Whether it is a config, a tool call, or an instance of one of the libraries' classes."""
    if isinstance(held, TypedDictType) and is_exactly(held.fallback, "ToolCall"):
        return True
    instance = held.partial_fallback if isinstance(held, TupleType) else held
    return is_config(held) or (isinstance(instance, Instance) and is_library_class(instance.type))


def is_a_model(held: Type) -> bool:
    """Whether it is an instance of a pydantic model, as messages and documents are too."""
    held = get_proper_type(held)
    bases = held.type.mro if isinstance(held, Instance) else []
    return any(base.fullname.startswith("pydantic.") for base in bases)


def is_a_context_manager(held: Type) -> bool:
    """Whether it is only that, as is what `from_conn_string` gives."""
    held = get_proper_type(held)
    return isinstance(held, Instance) and held.type.module_name == "contextlib"


def is_text(held: Type) -> bool:
    held = get_proper_type(held)
    return isinstance(held, Instance) and held.type.fullname == "builtins.str"


def item_of(held: Type) -> Type | None:
    """What a loop takes from a value."""
    if library_instance(held, "BaseMessage"):
        return None
    return argument_of(held, "typing.Iterable") or argument_of(held, "typing.AsyncIterable")


def argument_of(held: Type, base: str) -> Type | None:
    """The first type argument that a type gives to a base."""
    found = arguments(get_proper_type(held), base)
    return found[0] if found else None


def in_common(types: Sequence[Type | None]) -> Type | None:
    """The one type that all are. Messages of several classes are messages."""
    first = types[0] if types else None
    if first is None or all(each == first for each in types):
        return first
    message = library_instance(first, "BaseMessage")
    if message and all(library_instance(each, "BaseMessage") for each in types):
        return Instance(library_base(message.type, "BaseMessage") or message.type, [])
    return None


def relatives(checker: Checker, held: Type) -> list[TypeInfo]:
    """The classes that a value may really have, if it is of one of the `FAMILIES`."""
    for base, kinds in FAMILIES.items():
        if library_instance(held, base):
            found = (_in_any_home(checker, kind) for kind in kinds)
            return [*filter(None, found)]
    return []


def _in_any_home(checker: Checker, name: str) -> TypeInfo | None:
    return checker.defined(*(f"{home}.{name}" for home in HOMES))


def can_be(have: Type, need: Type) -> bool:
    """Whether a value may be of the needed kind, whatever it holds."""
    haves = [each for each in options(have) if not is_unknown(each)]
    return not haves or any(_can_be(one, other) for one in haves for other in members(need))


def _can_be(have: ProperType, need: object) -> bool:
    if isinstance(need, TypeVarType):
        return any(can_be(have, each) for each in need.values or [need.upper_bound])
    if not isinstance(need, ProperType) or is_unknown(need):
        return True
    if isinstance(need, NoneType):
        return False
    if as_row(need):
        return as_row(have) is not None
    if isinstance(need, FunctionLike | TypeType):
        return _is_callable(have)
    one = _erased(have)
    other = _erased(need)
    if _is_a_sequence(one) and _is_a_sequence(other):
        return True  # Few functions mind a tuple for a list.
    if is_text_enum(other) and is_subtype(other, one):
        return True  # A text is equal to the member that stands for it.
    if _is_a_stream(one) and _is_a_stream(other) and is_subtype(other, one):
        return True  # The libraries declare an iterator, and give a generator.
    if isinstance(need, Instance) and need.type.is_protocol and need.type.get("__call__"):
        return _is_callable(have)
    # A declared class may be only a base of the real one.
    is_declared = isinstance(one, Instance) and is_library_class(one.type)
    is_related = is_subtype(one, other) or (is_declared and is_subtype(other, one))
    are_messages = library_instance(one, "BaseMessage") and library_instance(other, "BaseMessage")
    return bool(is_related or are_messages or is_twin(one, other))


def _erased(held: ProperType) -> ProperType:
    if isinstance(held, LiteralType):
        return held.fallback
    return held if isinstance(held, FunctionLike) else get_proper_type(erase_type(held))


def _is_a_sequence(held: ProperType) -> bool:
    names = ("builtins.list", "builtins.tuple", "typing.Sequence")
    return isinstance(held, Instance) and held.type.fullname in names


def _is_a_stream(held: ProperType) -> bool:
    return isinstance(held, Instance) and held.type.name.endswith(("Iterator", "Generator"))


def _is_callable(held: ProperType) -> bool:
    if isinstance(held, Instance):
        return held.type.get("__call__") is not None or held.type.name in TYPE_FORMS
    return isinstance(held, FunctionLike | TypeType)

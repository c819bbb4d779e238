"""`RunnableSerializable`: a step whose settings are declared, so that they can be changed."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import Any, ClassVar, Self, TypeAlias, dataclass_transform

from lcel.base.signatures import annotations_of, as_text
from lcel.core import fluent
from lcel.core.aliases import Input, Invocable, Output
from lcel.core.runnable import Runnable
from lcel.core.shapes import call, shape

Default: TypeAlias = Callable[[], object] | None
"""What makes a field's default value, or `None` if the field is required."""


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Declared:
    """Tells type checkers that a subclass's annotations are the keywords of its constructor."""


class RunnableSerializable(Runnable[Input, Output], _Declared):
    """A Runnable that is built by keyword from its class's annotations.

    >>> class Repeat(RunnableSerializable[str, str]):
    ...     times: int = 2
    ...
    ...     def invoke(self, input, config=None, **kwargs):
    ...         return input * self.times
    >>> Repeat(times=3).invoke("a")
    'aaa'

    Values are not validated. Each instance gets its own copy of a mutable default.
    """

    name: str | None = None
    _fields: ClassVar[dict[str, Default]] = {}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls._fields = _fields_of(cls)

    def __init__(self, **fields: Any) -> None:
        public = [key for key in self._fields if not key.startswith("_")]
        unknown = [key for key in fields if key not in public]
        missing = [key for key in public if key not in fields and self._fields[key] is None]
        if unknown or missing:
            problem = f"has no field {unknown[0]!r}" if unknown else f"needs {missing[0]}=..."
            raise TypeError(f"{type(self).__name__} {problem}. Its fields: {', '.join(public)}.")
        for key, default in self._fields.items():
            if key in fields:
                # Not `setattr`, which an immutable subclass refuses.
                vars(self)[key] = fields[key]
            elif default is not None:
                vars(self)[key] = default()

    def _replace(self, **changes: object) -> Self:
        """A new step of this class, with some fields changed."""
        fields = {key: value for key, value in shape(self).items() if key in self._fields}
        return type(self)(**fields | changes)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))  # The fields of a user's class may change.

    def __repr__(self) -> str:
        fields = {key: value for key, value in shape(self).items() if key in self._fields}
        if fields.get("name") is None:
            fields.pop("name", None)
        return call(type(self).__name__, **fields)

    def to_json(self) -> dict[str, Any]:
        """The structure and settings as plain JSON, without secrets, for logs and diffs."""
        return fluent.describe.structure.to_json(self)

    def configurable_fields(
        self, **kwargs: fluent.configurable.AnyConfigurableField
    ) -> RunnableSerializable[Input, Output]:
        """Let each call set some fields, by id, through `config["configurable"]`."""
        return fluent.configurable.RunnableConfigurableFields(default=self, fields=kwargs)

    def configurable_alternatives(
        self,
        which: fluent.configurable.ConfigurableField,
        *,
        default_key: str = "default",
        prefix_keys: bool = False,
        **kwargs: Invocable[Input, Output] | Callable[[], Invocable[Input, Output]],
    ) -> RunnableSerializable[Input, Output]:
        """Let each call swap this step for one of `kwargs`, through `config["configurable"]`."""
        return fluent.configurable.RunnableConfigurableAlternatives(
            which=which,
            default=self,
            alternatives=kwargs,
            default_key=default_key,
            prefix_keys=prefix_keys,
        )


def _fields_of(cls: type) -> dict[str, Default]:
    declared: dict[str, None] = {
        key: None
        for base in reversed(cls.__mro__)
        for key, annotation in annotations_of(base).items()
        if not re.match(r"(\w+\.)?ClassVar\b", as_text(annotation))
    }
    # A class that was written for LangChain's pydantic base may have a validator, which would never
    # run here. A `PrivateAttr` needs no annotation.
    for key, value in vars(cls).items():
        if key == "model_post_init" or (_is_pydantic(value) and key not in declared):
            if type(value).__name__ != "ModelPrivateAttr":
                raise _not_a_model(cls, key)
            declared[key] = None
    return {key: _default(cls, key) for key in declared}


def _default(cls: type, key: str) -> Default:
    if not hasattr(cls, key):
        return None
    value = getattr(cls, key)
    if not _is_pydantic(value):
        if isinstance(value, Hashable):  # It is taken to be immutable, so instances may share it.
            return lambda: value
        return lambda: deepcopy(value)
    # `Field(...)` or `PrivateAttr(...)`, in a class that was written for LangChain.
    if getattr(value, "metadata", None) or getattr(value, "alias", None):
        raise _not_a_model(cls, key)
    factory: Default = value.default_factory
    if factory:
        return factory
    if _is_pydantic(value.default):  # This is pydantic's mark for a required field.
        return None
    return lambda: deepcopy(value.default)


def _is_pydantic(value: object) -> bool:
    # By name, so that pydantic is never imported.
    names = ("FieldInfo", "ModelPrivateAttr", "PydanticDescriptorProxy", "PydanticUndefinedType")
    return type(value).__name__ in names


def _not_a_model(cls: type, key: str) -> TypeError:
    return TypeError(
        f"{cls.__name__}.{key} relies on pydantic, but a RunnableSerializable is not a pydantic "
        "model: only the defaults of Field and PrivateAttr are honoured. Move aliases, checks and "
        "set-up into an __init__ that calls super().__init__(**fields)."
    )

"""Steps whose fields, or whose very identity, each call chooses through `configurable`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

from lcel.base.config import Scope
from lcel.core.aliases import Input, Output
from lcel.core.compiled import operations
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.serializable import RunnableSerializable
from lcel.core.shapes import FrozenDict
from lcel.core.wrapper import Wrapper
from lcel.runtime.operations import Keywords, Operations
from lcel.runtime.redirects import redirected


class ConfigurableField(NamedTuple):
    """A field that a call sets to `config["configurable"][id]`."""

    id: str
    name: str | None = None
    description: str | None = None
    annotation: Any = None
    is_shared: bool = False


class ConfigurableFieldSingleOption(NamedTuple):
    """A field that a call sets by naming one of `options`."""

    id: str
    options: Mapping[str, Any]
    default: str
    name: str | None = None
    description: str | None = None
    is_shared: bool = False


class ConfigurableFieldMultiOption(NamedTuple):
    """A field that a call sets to a list, by naming some of `options`."""

    id: str
    options: Mapping[str, Any]
    default: Sequence[str]
    name: str | None = None
    description: str | None = None
    is_shared: bool = False


class ConfigurableFieldSpec(NamedTuple):
    """One key that a pipeline reads from `config["configurable"]`."""

    id: str
    annotation: Any
    name: str | None = None
    description: str | None = None
    default: Any = None
    is_shared: bool = False
    dependencies: list[str] | None = None


AnyConfigurableField: TypeAlias = (
    ConfigurableField | ConfigurableFieldSingleOption | ConfigurableFieldMultiOption
)
Change: TypeAlias = Callable[[Runnable], Runnable]


class Configurable(Wrapper[Input, Output]):
    """A step that is chosen anew for each call. It has no run of its own.

    `changes` are borrowed methods, such as `bind_tools`, that wait for the choice to be made.
    """

    default: Runnable[Input, Output]
    changes: tuple[Change, ...]
    _run_kind = None

    @abstractmethod
    def _choose(self, scope: Scope) -> tuple[Runnable, Scope]:
        """The step for a call with `scope`, and the scope to call it with."""

    @abstractmethod
    def _candidates(self) -> Sequence[Runnable]:
        """Steps that behave as the chosen one will, or none if that cannot be known."""

    @property
    def _wrapped(self) -> Runnable:
        return self._changed(self.default)

    def _rewrapped(self, changed: Runnable, change: Change) -> Self:
        return self._replace(changes=(*self.changes, change))

    def _changed(self, step: Runnable) -> Runnable:
        for change in self.changes:
            step = change(step)
        return step

    def _default_name(self) -> str:
        return self.default.get_name()

    def _build(self) -> Operations:
        # Built once, and kept by identity. A step that is made for one call is built for that call.
        ready = {id(step): operations(self._changed(step)) for step in self._candidates()}

        def redirect(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
            step, scope = self._choose(scope)
            return ready.get(id(step)) or operations(self._changed(step)), scope, kwargs

        return redirected(redirect, [*ready.values()])


class RunnableConfigurableFields(Configurable[Input, Output]):
    """What `.configurable_fields()` gives: `default`, rebuilt with the fields that a call sets."""

    default: RunnableSerializable[Input, Output]
    fields: Mapping[str, AnyConfigurableField]

    def __init__(
        self,
        *,
        default: RunnableSerializable[Input, Output],
        fields: Mapping[str, AnyConfigurableField],
        changes: Sequence[Change] = (),
    ) -> None:
        declared = [key for key in default._fields if not key.startswith("_")]
        for key, field in fields.items():
            if key not in declared:
                raise ValueError(
                    f"{type(default).__name__} has no field {key!r} to make configurable. "
                    f"Its fields: {', '.join(declared)}."
                )
            if not hasattr(field, "id"):
                raise TypeError(f"Got {key}={field!r}. Write {key}=ConfigurableField(id=...).")
            _settings({key: field}, {})  # A default that is not among the options fails now.
        self._freeze([default], default=default, fields=FrozenDict(fields), changes=tuple(changes))

    def configurable_fields(
        self, **kwargs: AnyConfigurableField
    ) -> RunnableSerializable[Input, Output]:
        return self._replace(fields={**self.fields, **kwargs})

    def _candidates(self) -> Sequence[Runnable]:
        return [self.default]

    def _choose(self, scope: Scope) -> tuple[Runnable, Scope]:
        settings = _settings(self.fields, scope.get("configurable", {}))
        step = self.default._replace(**settings) if settings else self.default
        return step, scope


def _settings(fields: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each field that a call's `configurable` sets, or that has options."""
    settings = {}
    for key, field in fields.items():
        # By attribute and not by class, so that LangChain's own fields will do.
        if not hasattr(field, "options"):
            if field.id in given:
                settings[key] = given[field.id]
            continue
        choice = given.get(field.id, field.default)
        if isinstance(field.default, str):
            settings[key] = _option(field.id, field.options, choice)
        else:
            names = [choice] if isinstance(choice, str) else choice
            settings[key] = [_option(field.id, field.options, name) for name in names]
    return settings


def _option(id: str, options: Mapping[str, Any], choice: Any) -> Any:
    if choice not in options:
        raise ValueError(f"Got {choice!r} for the configurable {id!r}. Use one of {list(options)}.")
    return options[choice]


class RunnableConfigurableAlternatives(Configurable[Input, Output]):
    """What `.configurable_alternatives()` gives: `default`, or the alternative that a call names.

    An alternative may be a function, which builds it when it is chosen. With `prefix_keys`, an
    alternative's own settings are written `"<which.id>==<alternative>/<id>"`.
    """

    which: ConfigurableField
    alternatives: Mapping[str, Runnable[Input, Output] | Callable[[], Runnable[Input, Output]]]
    default_key: str
    prefix_keys: bool

    def __init__(
        self,
        *,
        which: ConfigurableField,
        default: Runnable[Input, Output],
        alternatives: Mapping[str, Any],
        default_key: str = "default",
        prefix_keys: bool = False,
        changes: Sequence[Change] = (),
    ) -> None:
        if not hasattr(which, "id"):
            raise TypeError(f"Got {which!r} to choose by. Write ConfigurableField(id={which!r}).")
        if default_key in alternatives:
            raise ValueError(
                f"{default_key!r} names both the default step and an alternative, which could "
                "then never be chosen. Rename it, or pass another default_key."
            )
        for key, step in alternatives.items():
            if not (is_runnable(step) or callable(step)):
                raise TypeError(
                    f"Got {key}={step!r}. Pass a Runnable, or a function that makes one."
                )
        self._freeze(
            [default, *filter(is_runnable, alternatives.values())],
            which=which,
            default=default,
            alternatives=FrozenDict(alternatives),
            default_key=default_key,
            prefix_keys=prefix_keys,
            changes=tuple(changes),
        )

    def _candidates(self) -> Sequence[Runnable]:
        steps = [self.default, *filter(is_runnable, self.alternatives.values())]
        has_functions = len(steps) <= len(self.alternatives)  # What they build is not known yet.
        return [] if has_functions else steps

    def _choose(self, scope: Scope) -> tuple[Runnable, Scope]:
        given = scope.get("configurable", {})
        key = given.get(self.which.id, self.default_key)
        step = _option(self.which.id, {self.default_key: self.default, **self.alternatives}, key)
        if self.prefix_keys:
            prefix = f"{self.which.id}=={key}/"
            own = {id.removeprefix(prefix): given[id] for id in given if id.startswith(prefix)}
            scope = {**scope, "configurable": given | own}
        if not is_runnable(step):
            step = step()
        return step, scope

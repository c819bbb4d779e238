"""The part of `Runnable` that says what a step is, without running it."""

from __future__ import annotations


class Describable:
    """Names, types, schemas and drawings. The work is done in `lcel.describe`."""

    name: str | None = None

    def get_name(self, suffix: str | None = None, *, name: str | None = None) -> str:
        """The name that this step goes by in runs and drawings."""
        name = name or self.name or self._default_name()
        if not suffix:
            return name
        return name + suffix.title() if name[0].isupper() else f"{name}_{suffix.lower()}"

    def _default_name(self) -> str:
        return type(self).__name__

"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the imports of an optional dependency: if one fails, say which extra has it."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs lcel's {name!r} extra, which is not installed ({error}). "
            f"Install lcel[{name}]: in a checkout, run pip install '.[{name}]'.",
            name=error.name,
        ) from error

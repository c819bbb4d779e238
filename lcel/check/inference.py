"""The options of mypy that change what it infers."""

from mypy.options import Options


def configure(options: Options) -> None:
    """Have mypy look at code that nobody wrote for a type checker."""
    options.check_untyped_defs = True
    if hasattr(options, "check_unreachable"):  # After `self.model = None`, much seems so to mypy.
        options.check_unreachable = True

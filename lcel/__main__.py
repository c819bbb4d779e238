"""The `lcel` command, and `python -m lcel`."""

import sys
from pathlib import Path


def main() -> int:
    """Run the command, and give its exit status."""
    # `python -m` looks in the current folder first, where a `mypy.py` would be taken for mypy.
    if not (here := Path.cwd()).is_relative_to(sys.prefix):
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]

    from lcel.check.command import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())

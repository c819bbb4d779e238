"""`lcel check`: mypy and the plugin, with no set-up. Every rule about pipelines is the plugin's.

- `command` reads the arguments, and `report` prints the findings.
- `files` finds the code, and `notebooks` makes Python of a notebook.
- `environment` finds the libraries, and `modules` names each file as its importers do.
- `build` runs mypy, as `settings` has set it up.
"""


class CannotCheck(Exception):
    """Nothing can be checked. The message says why, and how to mend it."""

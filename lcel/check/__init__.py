"""`lcel check`: mypy and the plugin, with no set-up. Every rule about pipelines is the plugin's.

- `command` reads the arguments and `report` prints. `server` does both for an editor.
- `project` checks a set of files, with the help of all that follows.
- `files` finds the code, and `config` reads `[tool.lcel]`.
- `sources` gives the text that mypy is to see, with `notebooks`, `magics` and `syntax`.
- `discovery` finds an environment, `environment` reads it, and `libraries` adds what it lacks.
- `modules` names each file as its importers do, and `relevance` says which ones need mypy.
- `build` runs mypy, as `settings` and `inference` have set it up, on a `cache` that it can trust.
"""


class CannotCheck(Exception):
    """Nothing can be checked. The message says why, and how to mend it."""

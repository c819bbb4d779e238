"""How mypy is set up. The project's own configuration is never read."""

import os
from hashlib import sha256
from pathlib import Path

from mypy import modulefinder, pyinfo
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext

from lcel.check import inference
from lcel.check.environment import Environment, importable
from lcel.check.modules import Batch
from lcel.mypy import survey

PLUGIN = Path(survey.__file__).parent
# These take long to read, and hold no steps.
SKIPPED = {"anthropic", "langgraph_sdk", "langsmith", "openai", "torch", "transformers"}
SKIPPED |= {"aiohttp", "anyio", "httpx", "requests", "tenacity", "urllib3", "websockets"}
SKIPPED |= {"click", "jinja2", "numpy", "pandas", "rich", "sqlalchemy"}


def configure(batch: Batch, environment: Environment, cache: Path) -> Options:
    """Point mypy at the batch's folders and the libraries, and give the options for the batch."""
    folders = [*batch.before, *environment.folders, *batch.after]
    # mypy would ask the interpreter, which would run any `sitecustomize.py` in these folders.
    # The last one has lcel's own types, for a project whose environment does not show them.
    pyinfo.getsearchdirs = lambda: ([*map(str, [*folders, PLUGIN.parents[1]])], [])
    modulefinder.get_search_dirs.cache_clear()

    options = Options()
    options.config_file = os.devnull  # With none at all, mypy loads no plugins.
    options.plugins = ["lcel.mypy"]
    options.enable_error_code = [survey.SURVEY]
    options.cache_dir = str(cache)
    options.python_version = max(environment.version, (3, 10))
    inference.configure(options)
    options.ignore_missing_imports = True
    options.follow_imports = "silent"
    options.follow_imports_for_stubs = True
    options.many_errors_threshold = -1
    options.show_absolute_path = options.show_column_numbers = options.show_error_end = True
    options.hide_error_codes = False
    options.show_traceback = True

    installed = environment.installed()
    own = {name.partition(".")[0] for name in batch.modules}
    for name in {name for folder in folders for name in importable(folder)}:
        if name in SKIPPED - own:
            options.per_module_options[f"{name}.*"] = {"follow_imports": "skip"}
        elif name in own or name not in installed or name.startswith(("langchain", "langgraph")):
            options.per_module_options[f"{name}.*"] = {"follow_untyped_imports": True}
    return options


class Freshness(Plugin):
    """Has mypy check a module again if it moved, or the plugin changed: its notes would be old."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._rules = sha256(b"".join(map(Path.read_bytes, sorted(PLUGIN.rglob("*.py")))))

    def report_config_data(self, ctx: ReportConfigContext) -> list[str]:
        return [ctx.path, self._rules.hexdigest()]

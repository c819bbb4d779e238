"""How mypy is set up. The project's own configuration is never read."""

import os
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from mypy import modulefinder, pyinfo
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext

from lcel.check import inference, libraries
from lcel.check.environment import Environment
from lcel.check.modules import ModuleGroup
from lcel.mypy import survey

PLUGIN = Path(survey.__file__).parent
# These take long to read, and hold no steps.
SKIPPED = {
    *("anthropic", "azure", "boto3", "botocore", "cohere", "google", "groq", "huggingface_hub"),
    *("langgraph_sdk", "langsmith", "litellm", "mcp", "mistralai", "ollama", "openai"),
    *("chromadb", "elasticsearch", "pinecone", "pymongo", "qdrant_client", "redis", "sqlalchemy"),
    *("aiohttp", "anyio", "cryptography", "httpcore", "httpcore2", "httpx", "httpx2", "requests"),
    *("opentelemetry", "playwright", "selenium", "tenacity", "urllib3", "uvicorn", "websockets"),
    *("matplotlib", "numpy", "pandas", "PIL", "scipy", "sklearn", "torch", "transformers"),
    *("click", "gradio", "IPython", "jinja2", "rich", "streamlit"),
}


def configure(batch: ModuleGroup, environment: Environment, old_modules: Path) -> Options:
    """Point mypy at the batch's folders and the libraries, and give the options for the batch."""
    loan = libraries.loan(environment)
    folders = [*batch.before, *environment.folders, *loan.folders, *batch.after, old_modules]
    # mypy would ask the interpreter, and find the command's libraries.
    pyinfo.getsearchdirs = lambda: ([*map(str, folders)], [])
    modulefinder.get_search_dirs.cache_clear()
    os.environ.pop("MYPYPATH", None)

    options = Options()
    options.config_file = os.devnull  # With none at all, mypy loads no plugins.
    options.plugins = ["lcel.mypy"]
    options.enable_error_code = [survey.SURVEY]
    options.python_version = max(environment.version, (3, 10))
    inference.configure(options)
    options.ignore_missing_imports = True
    options.follow_imports = "silent"
    options.follow_imports_for_stubs = True
    options.many_errors_threshold = -1
    options.output = "json"
    options.show_absolute_path = True
    options.raise_exceptions = True

    own = {name.partition(".")[0] for name in batch.modules}
    near = libraries.names_in([*batch.before, *batch.after])
    installed = environment.installed() | libraries.LENT
    unknown = ((SKIPPED & installed) | (loan.withheld - near)) - own
    for name in libraries.names_in(folders):
        if name in unknown:
            options.per_module_options[f"{name}.*"] = {"follow_imports": "skip"}
        elif name in own or name not in installed or name.startswith(("langchain", "langgraph")):
            options.per_module_options[f"{name}.*"] = {"follow_untyped_imports": True}
    return options


class Freshness(Plugin):
    """Has mypy check a module again if it moved, or the plugin changed: its notes would be old.

    The files that were given also have a stamp each, which must not have changed.
    """

    def __init__(self, options: Options, stamps: Mapping[str, str]) -> None:
        super().__init__(options)
        self._stamps = stamps

    def report_config_data(self, ctx: ReportConfigContext) -> list[str]:
        return [ascii(ctx.path), _plugin_digest(), self._stamps.get(ctx.path, "")]


@cache
def _plugin_digest() -> str:
    return sha256(b"".join(map(Path.read_bytes, sorted(PLUGIN.rglob("*.py"))))).hexdigest()

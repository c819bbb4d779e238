"""Run a type checker over some programs, all at once."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support import activated

# The libraries import these, and no case does. Reading them would be half of a run with no cache.
UNREAD = """
[mypy-IPython.*,langgraph_sdk.*,langsmith.*,openai.*,psycopg.*,psycopg_pool.*,rich.*]
follow_imports = skip
"""


class Error(NamedTuple):
    module: str
    line: int
    message: str


def write(folder, sources):
    """Write `{module name: source}` into a folder, and give the file names."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, encoding="utf-8")
    return [f"{name}.py" for name in sources]


def run(folder, *command):
    arguments = [sys.executable, "-m", *map(str, command)]
    done = subprocess.run(arguments, cwd=folder, env=activated(), capture_output=True, text=True)
    has_failed = "Traceback" in done.stderr or "plugin failed" in done.stderr
    if done.returncode not in (0, 1) or has_failed:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def mypy_flags(folder, cache, *, plugin=True, unread=UNREAD):
    plugins = "lcel.mypy" if plugin else ""
    (folder / "mypy.ini").write_text(f"[mypy]\nstrict = True\nplugins = {plugins}\n{unread}")
    return ["--config-file=mypy.ini", f"--cache-dir={cache}", "--no-error-summary"]


def read_mypy(output, severity="error"):
    found = (line.split(":", 3) for line in output.splitlines())
    return [
        Error(Path(file).stem, int(line), message.strip())
        for file, line, kind, message in found
        if kind.strip() == severity
    ]


def mypy(folder, files, *, cache=".cache", plugin=True):
    return read_mypy(run(folder, "mypy", *mypy_flags(folder, cache, plugin=plugin), *files))


def mypy_alone(folder, files, *, cache=".cache"):
    return mypy(folder, files, cache=cache, plugin=False)


def lcel(folder, files, *, cache=".cache"):
    *errors, _ = run(folder, "lcel", "check", f"--cache-dir={cache}", *files).splitlines()
    return read_mypy("\n".join(errors))


def pyright(folder, files, *, mode="standard"):
    (folder / "pyrightconfig.json").write_text(json.dumps({"typeCheckingMode": mode}))
    output = run(folder, "pyright", "--outputjson", "--pythonpath", sys.executable, *files)
    return [
        Error(Path(each["file"]).stem, each["range"]["start"]["line"] + 1, each["message"])
        for each in json.loads(output[output.index("{") :])["generalDiagnostics"]
        if each["severity"] == "error"
    ]


def ty(folder, files):
    output = run(folder, "ty", "check", "--output-format=gitlab", f"--python={sys.prefix}", *files)
    return [
        Error(Path(where["path"]).stem, where["positions"]["begin"]["line"], each["description"])
        for each in json.loads(output)
        if each["severity"] == "major" and (where := each["location"])
    ]


def pyrefly(folder, files):
    (folder / "pyrefly.toml").write_text(f"python-interpreter-path = {sys.executable!r}\n")
    output = run(folder, "pyrefly", "check", "--output-format=json", *files)
    return [
        Error(Path(each["path"]).stem, each["line"], each["description"])
        for each in json.loads(output)["errors"]
    ]

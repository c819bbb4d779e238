"""`lcel server`, as an editor sees it."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.check.editor import editing
from tests.check.project import BAD_CALL, BROKEN, GOOD_CALL, PROMPT, SOUND
from tests.support import PATIENCE, ROOT


@pytest.fixture
def editor(project):
    with editing(project.root, "--stdio", env=project.variables()) as editor:
        yield editor


def test_a_finding_has_its_rule_and_its_range_in_utf16(project, editor):
    line = f"'é😀'; {BAD_CALL}"
    project.write({"app.py": PROMPT + line})
    [finding] = project.findings()
    editor.open(project.root / "app.py")
    [told] = editor.diagnostics(project.root / "app.py")
    assert (told["code"], told["severity"], told["source"]) == (finding["rule"], 1, "lcel")
    assert told["message"] == finding["message"]
    # Counting from 0 takes one away, and the emoji's second half adds one.
    assert told["range"] == {
        "start": {"line": 1, "character": finding["column"]},
        "end": {"line": 1, "character": finding["end_column"]},
    }


def test_a_save_breaks_and_mends_other_files(project, editor):
    prompts, app = project.root / "prompts.py", project.root / "app.py"
    project.write({prompts: PROMPT, app: f"from prompts import prompt\n{GOOD_CALL}"})
    editor.open(prompts)
    assert editor.diagnostics(prompts) == []
    for _ in range(2):
        editor.save(prompts, PROMPT.replace("topic", "topci"))
        assert len(editor.diagnostics(app)) == 1
        editor.save(prompts, PROMPT)
        assert editor.diagnostics(app) == []


def test_new_files_and_settings_are_seen_and_trouble_is_told(project, editor):
    app = project.root / "app.py"
    editor.save(app, SOUND + "def (")
    assert editor.diagnostics(app)[0]["message"].startswith("Not checked: ")
    project.write({"new.py": PROMPT, "pyproject.toml": "[tool.lcel]\nignore = ['absent']"})
    editor.save(app, f"from new import prompt\n{BAD_CALL}")
    assert '"absent"' in next(editor.told("window/showMessage"))["message"]
    project.write({"pyproject.toml": ""})
    editor.open(app)
    assert [each["code"] for each in editor.diagnostics(app)] == ["missing-key"]


def test_it_ends_when_it_is_asked_to(project, editor):
    editor.save(project.root / "app.py", BROKEN)
    assert editor.ask("shutdown", None)["result"] is None
    editor.tell("exit", None)
    assert editor.server.wait(PATIENCE) == 0


SESSION = """
local function shown(count)
  assert(vim.wait(120000, function() return #vim.diagnostic.get(0) == count end))
  return vim.diagnostic.get(0)
end
vim.cmd.edit("app.py")
local found = shown(1)[1]
vim.cmd("%s/topc/topic/ | write")
shown(0)
io.stdout:write(vim.json.encode({ found.lnum, found.code }))
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or newer")
def test_neovim_shows_a_finding_until_it_is_mended(project):
    [setup] = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text("utf-8"), re.S)
    project.write({"app.py": BROKEN, "pyproject.toml": "", "session.lua": setup + SESSION})
    path = f"{Path(sys.executable).parent}:{project.variables()['PATH']}"
    command = ["nvim", "--clean", "--headless", "-n", "-l", "session.lua"]
    outcome = project.run(*command, PATH=path, XDG_STATE_HOME=project.caches)
    assert json.loads(outcome.stdout or "null") == [1, "missing-key"], outcome.stderr

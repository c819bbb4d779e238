"""In each layout, a call is checked against the prompt that Python would import for it."""

import pytest

from lcel.check import environment
from lcel.check.modules import Layout
from lcel.check.relevance import relevant
from tests.check.project import BAD_CALL, BROKEN, GOOD_CALL, PROMPT


def caller(module):
    """Line 3 is wrong, if the prompt is found."""
    return f"from {module} import prompt\n{GOOD_CALL}{BAD_CALL}"


# The last file of each is the caller.
LAYOUTS = {
    "siblings": {"demo/prompts.py": PROMPT, "demo/01-run.v2.py": caller("prompts")},
    "package": {"app/__init__.py": PROMPT, "app/sub/run.py": caller("app")},
    "namespace": {"app/text/prompts.py": PROMPT, "app/run.py": caller("app.text.prompts")},
    "relative": {"app/prompts.py": PROMPT, "app/sub/run.py": caller("..prompts")},
    "src": {
        "src/__init__.py": "",
        "src/app/__init__.py": "from .prompts import prompt",
        "src/app/prompts.py": PROMPT,
        "tests/test_app.py": caller("app"),
    },
    "tests that mirror the source": {
        "src/core/__init__.py": "",
        "src/core/prompts.py": PROMPT,
        "tests/core/test_prompts.py": caller("core.prompts"),
    },
    "script in a package": {
        "app/__init__.py": "",
        "app/prompts.py": PROMPT,
        "app/run.py": caller("prompts"),
    },
    "two names": {
        "app/prompts.py": PROMPT,
        "main.py": "import app.prompts",
        "app/run.py": caller("prompts"),
    },
    "named like a library": {
        "app/__init__.py": "",
        "app/redis.py": "import redis\nfrom .prompts import prompt",
        "app/prompts.py": f"{PROMPT}import redis",
        "app/run.py": caller(".redis"),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_imports_are_followed(project, layout):
    project.write({"pyproject.toml": "", **LAYOUTS[layout]})
    *_, file = LAYOUTS[layout]
    assert project.check().places == [f"{file}:3"]
    alone = project.check(project.root / file, cwd=project.caches)
    assert alone.places == [f"{project.root / file}:3"]


def test_a_file_that_is_only_imported_is_followed_in_silence(project):
    project.write({"prompts.py": BROKEN, "demo/run.py": caller("prompts"), "setup.py": ""})
    assert project.check("run.py", cwd="demo").places == ["run.py:3"]


@pytest.mark.parametrize("origin", ["app.texts", ".texts"])
def test_a_file_that_is_only_imported_is_followed_into_what_its_functions_import(project, origin):
    factory = f"""from lcel.llm import PromptTemplate
def make() -> PromptTemplate:
    from {origin} import TEXT
    return PromptTemplate.from_template(TEXT)
"""
    project.write({"app/texts.py": 'TEXT = "{topic}"', "app/prompts.py": factory})
    project.write({"run.py": "from app.prompts import make\nmake().invoke({'topc': 'x'})\n"})
    assert project.check("run.py").places == ["run.py:2"]


def test_scripts_of_one_name_each_get_their_own_siblings(project):
    project.write({"a/prompts.py": PROMPT, "b/prompts.py": PROMPT.replace("topic", "topc")})
    project.write({"a/main.py": caller("prompts"), "b/main.py": caller("prompts")})
    project.write({"c/main.py": BROKEN, "c/prompts.py": ""})
    expected = ["a/main.py:3", "b/main.py:2", "c/main.py:2"]
    assert project.check().places == expected
    assert project.check("a/main.py", "b/main.py", "c/main.py").places == expected


def test_a_script_does_not_hide_the_library_of_its_name(project):
    names = ["builtins", "langchain_core", "langgraph", "lcel", "pydantic", "types"]
    program = BROKEN.replace("lcel.llm", "langchain_core.prompts") + "import langgraph.graph"
    project.write({f"demo/{name}.py": program for name in names})
    assert project.check().places == [f"demo/{name}.py:2" for name in names]


def test_a_module_that_a_package_hides_is_still_checked(project):
    project.write({"app/__init__.py": "", "app/run.py": BROKEN, "app/run/__init__.py": BROKEN})
    assert project.check().places == ["app/run/__init__.py:2", "app/run.py:2"]


def test_many_scripts_may_share_a_name(project):
    project.write({f"lesson{number}/main.py": BROKEN for number in range(300)})
    assert len(project.check().places) == 300


@pytest.mark.parametrize(
    "importing",
    [
        "from app.made import thing",
        "from app import made",
        "import os, app.made as made",
        "from . import (\n    other,\n    made,\n)",
        "from .made import *",
        "def f():\n    from made \\\n        import thing",
        "try: import made\nexcept ImportError: pass",
        "from app.passed_on import thing",
        "from ignored import thing",
    ],
)
def test_a_file_that_imports_something_of_interest_is_checked(project, importing):
    given = {"app/made.py": "import langchain_core", "app/passed_on.py": "from .made import thing"}
    given |= {"app/user.py": importing, "app/other.py": "import os"}
    project.write({**given, "ignored.py": "from app.made import thing", "setup.py": ""})
    texts = {project.root / name: text for name, text in given.items()}
    found = relevant(texts, Layout(texts, environment.own()).files_imported)
    assert sorted(path.stem for path in found) == ["made", "passed_on", "user"]


def test_a_project_with_no_marker_is_followed_from_elsewhere(project):
    project.write({"app/prompts.py": PROMPT, "app/run.py": caller("app.prompts")})
    project.write({"scripts/run.py": caller("app.prompts")})
    expected = [f"{project.root / name}/run.py:3" for name in ("app", "scripts")]
    assert project.check(project.root, cwd=project.caches).places == expected
    assert project.check(project.root / "app", cwd=project.caches).places == expected[:1]

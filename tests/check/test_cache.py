"""A warm run gives what a cold run gives, whatever happened to the last one."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.check.project import BROKEN, SOUND, Project, notebook, with_hook
from tests.mypy.checkers import UNREAD
from tests.support import tries

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a fork, and limits on files")

# Each file has two forms of one size. The callers see most of the others only through their text.
FORMS = {
    "texts.py": ("TEXT = '{%s}'\n", "aa", "bb"),
    "prompts.py": (
        "from lcel.llm import PromptTemplate\nfrom texts import TEXT\n"
        "def make():\n    return PromptTemplate.from_template(%s)\nprompt = make()\n",
        "TEXT  ",
        "'{aa}'",
    ),
    "kinds.py": ("def step(row: %s) -> str: ...\n", "dict", "int "),
    "passed_on.py": ("from kinds import step  # %s\n", "a", "b"),
    "chains.py": (
        "from lcel import RunnableLambda\nfrom passed_on import step\n"
        "def make():\n    return RunnableLambda(step) | %s\n",
        "len",
        "str",
    ),
    "one.py": (
        "from prompts import prompt\ndef f():\n    len(prompt.invoke({'%s': 1}).text)\n",
        "aa",
        "bb",
    ),
    "two.py": (
        "import prompts\ndef f():\n    print(prompts.make().invoke({'%s': 1}))\n",
        "aa",
        "bb",
    ),
    "three.py": ("import chains\ndef f():\n    print(chains.make().invoke(%s))\n", "{}", "11"),
}


def save(project, name, form):
    """Always in the same second."""
    text, *forms = FORMS[name]
    project.write({name: text % forms[form]})
    os.utime(project.root / name, (1_700_000_000, 1_700_000_000))


def kill(project, cache, random):
    dying = f"if next(calls) == {random.randrange(4)}: os.kill(os.getppid(), 9); os._exit(1)"
    project.run(*with_hook(dying), "check", "--cache-dir", cache)


def fill_the_disk(project, cache, random):
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, [{random.randrange(1000, 40_000)}] * 2)"
    return project.check("--cache-dir", cache, lcel=with_hook(f"import resource; {limit}"))


def damage(project, cache, random):
    file = random.choice(sorted(each for each in cache.rglob("*") if each.is_file()))
    saved = file.read_bytes()
    middle = len(saved) // 2
    file.write_bytes(
        random.choice([b"", saved[:middle], saved[:middle] + b"?" + saved[middle + 1 :]])
    )


def check_a_part(project, cache, random):
    project.check("--cache-dir", cache, *random.sample([*FORMS], 2))


@pytest.fixture(scope="module")
def libraries(tmp_path_factory, caches):
    """A cache that has only the libraries, to start from."""
    cache = tmp_path_factory.mktemp("libraries")
    project = Project(tmp_path_factory.mktemp("warm"), caches)
    project.write({"warm.py": SOUND})
    project.check("--cache-dir", cache)
    return cache


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_after_any_edits_and_mishaps(project, libraries, tmp_path_factory, seed):
    random, cache = Random(seed), tmp_path_factory.mktemp("cache")
    shutil.copytree(libraries, cache, dirs_exist_ok=True)
    forms = dict.fromkeys(FORMS, 0)
    for name in FORMS:
        save(project, name, 0)
    project.check("--cache-dir", cache)

    mishaps = [kill, kill, fill_the_disk, damage, check_a_part, *[None] * tries(7)]
    answers = set()
    for mishap in random.sample(mishaps, len(mishaps)):
        for name in random.sample([*FORMS], random.randint(1, 2)):
            forms[name] = 1 - forms[name]
            save(project, name, forms[name])
        meanwhile = mishap and mishap(project, cache, random)
        fresh = shutil.copytree(libraries, tmp_path_factory.mktemp("cold"), dirs_exist_ok=True)
        cold = project.check("--cache-dir", fresh).stdout
        shutil.rmtree(fresh)
        assert project.check("--cache-dir", cache).stdout == cold, (mishap, forms)
        assert not meanwhile or meanwhile.stdout == cold
        answers.add(cold)
    assert len(answers) > 1


def test_a_run_that_dies_between_a_modules_types_and_its_errors(
    project, libraries, tmp_path_factory
):
    cache = shutil.copytree(libraries, tmp_path_factory.mktemp("cache"), dirs_exist_ok=True)
    for name in FORMS:
        save(project, name, 0)
    assert "one.py:3" not in project.check("--cache-dir", cache).places
    save(project, "one.py", 1)
    dying = "if name == 'builtins.len': os.kill(os.getppid(), 9); os._exit(1)"
    assert project.run(*with_hook(dying), "check", "--cache-dir", cache).status == -9
    assert "one.py:3" in project.check("--cache-dir", cache).places


def test_nothing_is_checked_again_if_nothing_changed(project):
    project.write({"a.py": "# mypy: strict\n" + BROKEN, "b.ipynb": notebook(BROKEN + "len('')")})
    assert project.check().stdout == project.check(lcel=with_hook("1 / 0")).stdout


def test_a_cache_that_cannot_be_written_is_done_without(project):
    project.write({"app.py": BROKEN, "file": ""})
    outcome = project.check("--cache-dir", "file/cache")
    assert outcome.places == ["app.py:2"]
    assert "went on without the cache" in outcome.stderr


def test_runs_that_share_a_cache_take_turns(project):
    project.write({"one/app.py": BROKEN, "two/app.py": SOUND})
    with ThreadPoolExecutor() as pool:
        outcomes = pool.map(project.check, ["one", "two"] * 2)
        assert [each.places for each in outcomes] == [["one/app.py:2"], []] * 2


def test_the_plugin_alone_sees_an_edited_template_under_each_python_version(project):
    project.write({"mypy.ini": f"[mypy]\nplugins = lcel.mypy\ncheck_untyped_defs = True\n{UNREAD}"})
    for name in FORMS:
        save(project, name, 0)
    for form in (0, 1):
        save(project, "texts.py", form)
        for version in ("3.11", "3.12"):
            said = project.run(sys.executable, "-m", "mypy", "--python-version", version, "one.py")
            assert ('needs key "bb"' in said.stdout) == bool(form)

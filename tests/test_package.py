"""What importing loads, what a missing extra says, and the wheel outside the checkout."""

import subprocess
import sys

import pytest

from tests.support import ROOT, needs_an_index, run_python

EXTRAS = [
    "pydantic",
    "pydantic_core",
    "openai",
    "rich",
    "opentelemetry",
    "hypothesis",
    "mypy",
    "grandalf",
]
EXTRAS += ["psycopg", "psycopg_pool"]


@pytest.mark.parametrize(
    ("module", "unloaded"),
    [
        ("lcel", ["lcel.llm", "lcel.graph", "lcel.laws", "asyncio"]),
        ("lcel.llm", []),
        ("lcel.graph", []),
    ],
)
def test_importing_loads_no_extra_and_no_langchain(module, unloaded):
    loaded = run_python("-c", f"import sys, {module}; print(*sys.modules)").split()
    assert not {*EXTRAS, "langchain_core", *unloaded} & {*loaded}


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("import lcel.laws", "laws"),
        ("import lcel.observe.otel", "otel"),
        ("import lcel.observe.progress", "rich"),
        ("import lcel.observe.tree", "rich"),
        ("RunnableLambda(abs).input_schema", "pydantic"),
        ("RunnableLambda(abs).get_graph().draw_ascii()", "draw"),
        ("from lcel.graph import PostgresSaver; PostgresSaver(None)", "postgres"),
        ("tool(abs)", "pydantic"),
        (
            "RunnableWithMessageHistory(len, lambda: InMemoryChatMessageHistory()).invoke('Hi')",
            "pydantic",
        ),
        ("ChatOpenAI(model='m', api_key='k')", "openai"),
    ],
)
def test_a_missing_extra_is_named(code, extra):
    program = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys({EXTRAS}))
        from lcel import *
        from lcel.llm import *
        try:
            {code}
        except ImportError as error:
            print(error)
    """
    assert f"lcel[{extra}]" in run_python("-c", program)


@needs_an_index
def test_the_wheel_installs_with_two_dependencies_and_works_elsewhere(tmp_path):
    run_python("-m", "pip", "install", "--quiet", "--target", tmp_path, ROOT)
    installed = sorted(path.name.partition("-")[0] for path in tmp_path.glob("*.dist-info"))
    assert installed == ["lcel", "returns", "typing_extensions"]
    assert (tmp_path / "lcel/py.typed").exists()
    program = "import lcel, lcel.graph; print((lcel.RunnableLambda(abs) | str).invoke(-1))"
    assert (
        subprocess.check_output([sys.executable, "-S", "-c", program], cwd=tmp_path).strip() == b"1"
    )

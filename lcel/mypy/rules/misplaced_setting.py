"""A setting is looked for at the top of a config, and not under `configurable`.

A config has only LangChain's own keys at the top. Any other is moved under `configurable`. The
reverse is a mistake too: a `recursion_limit` under `configurable` is ignored.

Bad:

    from langchain_core.runnables import RunnableConfig, RunnableLambda

    def greet(text: str, config: RunnableConfig) -> str:
        return f"{text}, {config.get('user')}"

    assert RunnableLambda(greet).invoke("Hello", {"configurable": {"user": "Ann"}}) == "Hello, Ann"

Good:

    from langchain_core.runnables import RunnableConfig, RunnableLambda

    def greet(text: str, config: RunnableConfig) -> str:
        return f"{text}, {config['configurable'].get('user')}"

    assert RunnableLambda(greet).invoke("Hello", {"configurable": {"user": "Ann"}}) == "Hello, Ann"
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.syntax import literals
from lcel.mypy.values.keys import key_read_by
from lcel.mypy.values.kinds import is_config, options
from lcel.mypy.values.trace import Trace

RAISES = ("KeyError",)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if isinstance(node, nodes.DictExpr):
        yield from _buried(trace, node)
    read = key_read_by(trace, node)
    if read is None or not is_config(read.held) or read.is_optional or read.is_changed:
        return
    if not any(read.key in getattr(each, "items", ()) for each in options(read.held)):
        remedy = f'write ["configurable"]["{read.key}"]'
        yield Problem(node, f'a config has no key "{read.key}" at the top; {remedy}')


def _buried(trace: Trace, config: nodes.DictExpr) -> Iterator[Problem]:
    top = literals.keyed(trace.checker, config) or {}
    if "configurable" not in top or None in top:
        return
    inner = literals.keyed(trace.checker, top["configurable"]) or {}
    keys_read = surroundings(trace.sources.home(config)).keys_read
    for key in ("recursion_limit", "callbacks"):
        if key in inner and key not in top and key not in keys_read:
            yield Problem(inner[key], f'"{key}" is ignored under "configurable"; put it at the top')

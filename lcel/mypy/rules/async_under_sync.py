"""A sync call meets a step that is only async, or the reverse.

`invoke`, `batch` and `stream` cannot run an `async def`, nor a tool of an MCP server. If only some
routes of a graph lead to an async node, it is a warning. An agent's middleware needs each hook in
the form in which the agent is called, except that an async call can run a sync `before_` or
`after_` hook. LangGraph's `SqliteSaver` and `PostgresSaver` serve only sync calls.

Bad:

    from langchain_core.runnables import RunnableLambda

    async def fetch(name: str) -> str:
        return f"About {name}"

    RunnableLambda(fetch).invoke("tides")

Good:

    import asyncio

    from langchain_core.runnables import RunnableLambda

    async def fetch(name: str) -> str:
        return f"About {name}"

    asyncio.run(RunnableLambda(fetch).ainvoke("tides"))
"""

from collections.abc import Iterator

from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import A_TOOL, Agent, Graph, Invocation, Problem

RAISES = ("TypeError", "NotImplementedError")
SYNC_SAVERS = ("SqliteSaver", "PostgresSaver")


def check(graph: Graph) -> Iterator[Problem]:
    runs = [each for each in graph.runs if "_state" not in each.method]
    for run in graph.runs:
        saver = str(run.compilation.checkpointer) if run.compilation else ""
        if saver in SYNC_SAVERS and run.method.startswith("a") and not graph.is_lcels:
            yield Problem(run.where, f"a {saver} cannot serve {run.method}; use Async{saver}")
    for run in runs:
        if graph.agent:
            yield from _in_middleware(graph.agent, run)
        if not run.method.startswith("a"):
            yield from _in_nodes(graph, run)


def _in_nodes(graph: Graph, run: Invocation) -> Iterator[Problem]:
    sure = Flow(graph).sure_to_run()
    # Tools are given in order to be called, though no route to them is sure.
    tools = {each.name for each in graph.nodes if each.step.label == A_TOOL}
    sure |= tools
    steps = [(each.name, each.step) for each in graph.nodes if each.is_sure or each.name in tools]
    steps += [(each.source.name or "", each.step) for each in graph.routers if each.is_sure]
    found = [(name not in sure, step.async_name) for name, step in steps if step.async_name]
    if found:
        may_be_avoided, name = min(found)
        problem = f'has the async step "{name}", which {run.method} cannot run; use a{run.method}'
        yield Problem(run.where, f"{run.label} {problem}", is_warning=may_be_avoided)


def _in_middleware(agent: Agent, run: Invocation) -> Iterator[Problem]:
    defined = {(each.middleware, each.name) for each in agent.hooks}
    is_async = run.method.startswith("a")
    for hook in agent.hooks:
        if hook.step.async_name and not is_async:
            twin = hook.name[1:]
        elif hook.name.startswith("wrap_") and is_async:
            twin = f"a{hook.name}"
        else:
            continue
        if twin.endswith(("_model", "_agent", "_call")) and (hook.middleware, twin) not in defined:
            problem = f'"{hook.middleware}" has "{hook.name}" but no "{twin}"'
            yield Problem(run.where, f"{problem}, so {run.method} cannot run it")

"""What other packages make, known by the name that is imported, as its type may not be."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression

from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.sources import Sources
from lcel.mypy.syntax.statements import method_name, receiver

OTHERS_AGENTS = ("create_deep_agent", "create_supervisor", "create_swarm")


def makes_another_agent(sources: Sources, expr: Expression) -> bool:
    """One of another package's. Its state has a chat, and whatever else that package gives it."""
    made = receiver(expr) if method_name(expr) == "compile" else expr
    return maker_of(sources, made, ("deepagents", "langgraph")) in OTHERS_AGENTS


def loads_mcp_tools(sources: Sources, call: Expression) -> bool:
    """Whether it gets tools through LangChain's adapter, which makes them all async."""
    made = call
    if method_name(call) == "get_tools":
        clients = sources.home(call).reaching(receiver(call))
        made = clients[0].value if len(clients) == 1 else receiver(call)
    name = maker_of(sources, made, ("langchain_mcp_adapters",))
    return name == ("load_mcp_tools" if made is call else "MultiServerMCPClient")


def maker_of(sources: Sources, call: Expression, packages: tuple[str, ...]) -> str:
    """The function or the class, imported from one of these, that makes a value."""
    if not isinstance(call, CallExpr):
        return ""
    maker = receiver(call) if method_name(call) else call.callee
    if not isinstance(maker, nodes.NameExpr):
        return ""
    return sources.home(maker).imported_from(*packages).get(plain(maker.name), "")

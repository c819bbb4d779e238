"""A method or a hook that LangChain calls cannot take that call, or gives the wrong thing back.

It lacks a parameter or `**kwargs`, is async where its base is not or the reverse, or returns
another kind of value. Or a callback reads `serialized`, which is None for most chains. LangChain
only logs a callback's error, so that the callback seems never to run.

Bad:

    from langchain_core.language_models import LLM

    class Echo(LLM):
        _llm_type = "echo"

        def _call(self, prompt):
            return prompt

    Echo().invoke("Hello")

Good:

    from langchain_core.language_models import LLM

    class Echo(LLM):
        _llm_type = "echo"

        def _call(self, prompt, stop=None, **kwargs):
            return prompt

    Echo().invoke("Hello")
"""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import FuncDef
from mypy.types import CallableType, NoneType, get_proper_type

from lcel.mypy.algebra.names import RUNNING, is_ours, library_base, library_instance
from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.middleware import WRAPPING_HOOKS
from lcel.mypy.facts.records import NODE_HOOKS, Problem
from lcel.mypy.pipelines.wording import briefly, describe
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import only_raises, returned_by
from lcel.mypy.values.kinds import argument_of, can_be, options
from lcel.mypy.values.overrides import overridden_by, signature_of
from lcel.mypy.values.trace import Trace

RAISES = ("AttributeError", "TypeError")
#: The bases whose methods are there for the library to call.
FRAMEWORKS = (
    *("AgentMiddleware", "BaseCallbackHandler", "BaseChatMessageHistory", "BaseCheckpointSaver"),
    *("BaseLanguageModel", "BaseOutputParser", "BaseRetriever", "BaseTool", "Embeddings"),
)
#: A model's methods that are always given `stop`, though their base has a default for it.
GIVEN_STOP = ("_call", "_acall", "_generate", "_agenerate", "_stream", "_astream")
OFTEN_UNSERIALIZED = ("on_chain_start", "on_retriever_start")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, FuncDef) or not _is_for_the_library(node):
        return
    method = overridden_by(trace.checker, node)
    signature = signature_of(method)
    if method is None or signature is None:
        return
    if method.name in RUNNING or method.name.endswith(NODE_HOOKS):
        return  # The program may call `invoke` as it likes, and other rules know an agent's nodes.
    name = f'"{plain(node.name)}"'
    if problem := _wrong_parameters(trace, node, signature) or _wrong_mode(trace, node, method):
        yield Problem(node, f"{name} {problem}")
        return
    if method.name.endswith(WRAPPING_HOOKS) and not any(returned_by(node)):
        yield Problem(node, f"{name} returns nothing; return what its handler gives")
    if not (node.is_generator or method.is_generator):
        yield from _wrong_results(trace, node, signature)
    if node.name in OFTEN_UNSERIALIZED:
        yield from _reads_of_none(trace, node)


def _is_for_the_library(function: FuncDef) -> bool:
    if _is_a_stub(function):
        return False
    info = function.info
    if not info:
        return True
    is_known = not info.fallback_to_any and not is_ours(info)
    return is_known and any(library_base(info, each) for each in FRAMEWORKS)


def _is_a_stub(function: FuncDef) -> bool:
    """Whether it only fills the place of a method that is not meant to be called."""
    match function.body.body[-1:]:
        case [nodes.RaiseStmt()]:
            return only_raises(function)
        case [nodes.PassStmt() | nodes.ExpressionStmt(expr=nodes.EllipsisExpr() | nodes.StrExpr())]:
            return True
    return False


def _wrong_parameters(trace: Trace, function: FuncDef, signature: CallableType) -> str | None:
    own = trace.sources.undecorated(function).parameters
    kinds = [each.kind for each in own]
    names = {each.variable.name for each in own}
    declared = [*zip(signature.arg_names, signature.arg_kinds)]
    in_order = [name or "_" for name, kind in declared if kind == nodes.ARG_POS]
    if nodes.ARG_STAR not in kinds and sum(each.is_positional() for each in kinds) < len(in_order):
        return f"is given {listing(in_order)}, but takes fewer"
    keywords = [name for name, kind in declared if name and kind == nodes.ARG_NAMED]
    if function.name in GIVEN_STOP:
        keywords.append("stop")
    # LangChain looks whether a method takes `run_manager`.
    missing = [each for each in keywords if each not in names and each != "run_manager"]
    if missing and nodes.ARG_STAR2 not in kinds:
        return f"is given {listing(missing)} by keyword, but does not take that; add **kwargs"
    return None


def _wrong_mode(trace: Trace, function: FuncDef, method: FuncDef) -> str | None:
    # A callback may be either, and `async-hook` knows middleware.
    bases = ("BaseCallbackHandler", "AgentMiddleware")
    if not function.info or any(library_base(function.info, each) for each in bases):
        return None
    if method.is_async_generator:
        is_wrong = function.is_coroutine and not function.is_generator
        return "is looped over, and never awaited, so it must yield its items" if is_wrong else None
    if function.is_coroutine and not method.is_coroutine and not _is_awaited(trace, function):
        return "is async, but is never awaited; make it a plain function"
    if method.is_coroutine and not function.is_coroutine and _gives_a_plain_value(trace, function):
        return 'is awaited, so it must be an "async def"'
    return None


def _gives_a_plain_value(trace: Trace, function: FuncDef) -> bool:
    results = [trace.evident(each) for each in returned_by(function) if each]
    return any(each and not argument_of(each, "typing.Awaitable") for each in results)


def _is_awaited(trace: Trace, function: FuncDef) -> bool:
    """Whether the program may call it by itself, or has its async twin used in its place."""
    if not function.name.startswith("_") or f"_a{function.name[1:]}" in function.info.names:
        return True
    return bool(trace.sources.home(function).uses_of(function))


def _wrong_results(trace: Trace, function: FuncDef, signature: CallableType) -> Iterator[Problem]:
    wanted = argument_of(signature.ret_type, "typing.Awaitable") or signature.ret_type
    if isinstance(get_proper_type(wanted), NoneType):
        return  # What it returns is dropped.
    if library_instance(wanted, "Runnable"):
        return  # The program gets this back itself, and may be content with a lookalike.
    for value in filter(None, returned_by(function)):
        held = trace.evident(value)
        if held and options(held) and not can_be(held, wanted):
            needed, given = (briefly(describe(trace.checker, each)) for each in (wanted, held))
            yield Problem(value, f'"{plain(function.name)}" must give "{needed}", not "{given}"')


def _reads_of_none(trace: Trace, function: FuncDef) -> Iterator[Problem]:
    home = trace.sources.home(function)
    parameter = trace.sources.undecorated(function).parameters[0].variable
    for use in home.mentions(parameter):
        read = home.control.parent(use)
        if not isinstance(read, nodes.MemberExpr | nodes.IndexExpr) or home.of(use):
            continue
        is_caught = bool(home.control.tries_around(read))
        if home.control.is_sure(read) and not is_caught and not home.is_tested(use):
            problem = 'is None for most runs; their name is kwargs["name"]'
            yield Problem(read, f'"{parameter.name}" {problem}')
            return

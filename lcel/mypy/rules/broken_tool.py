"""A function is made a tool, but cannot serve as one.

It has no docstring to tell the model what it is for, or its `args_schema` has other fields than it
has parameters, or it returns a `Command` with no `ToolMessage` to answer the call. Or it is a
method, or async where a plain function belongs, or it expects a `config` or a `runtime` under an
annotation that LangChain does not fill in.

Bad:

    from langchain_core.tools import tool

    @tool
    def price(symbol: str) -> str:
        return "10"

Good:

    from langchain_core.tools import tool

    @tool
    def price(symbol: str) -> str:
        "Give the price of a share."
        return "10"
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.schemas import fields_of
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of, callee_name, tool_decorator
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import method_name, receiver, returned_by
from lcel.mypy.values.injection import annotation_needed, is_injected
from lcel.mypy.values.trace import Trace

RAISES = ("ValueError", "TypeError")


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if isinstance(node, nodes.CallExpr):
        yield from _made_by_hand(trace, node)
    if not isinstance(node, nodes.Decorator) or not (decorator := tool_decorator(node)):
        return
    function = node.func
    name = f'the tool "{plain(node.name)}"'
    is_described = decorator.argument("description") or decorator.argument("args_schema")
    if not (is_described or decorator.is_spread or _has_a_docstring(function)):
        yield Problem(function, f"{name} needs a docstring")
    if _lacks_its_object(trace, function, decorator):
        yield Problem(
            function, f'{name} is never given "self"; make it in __init__ from the method'
        )
    yield from _left_to_the_model(trace, function, decorator)
    if mismatch := _unlike_its_schema(function, decorator):
        yield Problem(function, f"{name} {mismatch}")
    for returned in filter(None, returned_by(function)):
        if _leaves_the_call_unanswered(trace, returned):
            yield Problem(returned, f'{name} must answer its call; add a ToolMessage to "messages"')


def _made_by_hand(trace: Trace, call: nodes.CallExpr) -> Iterator[Problem]:
    """`Tool(func=...)` or `StructuredTool.from_function(...)`."""
    is_from_a_function = method_name(call) == "from_function"
    made = getattr(receiver(call) if is_from_a_function else call.callee, "fullname", "")
    written = Call(call)
    given = written.argument("func", 0 if is_from_a_function else 1)
    if given is None or not made.startswith("langchain_core.tools.") or written.is_spread:
        return
    match trace.sources.callees(given):
        case [callee] if callee:
            needed = [each for each in callee.parameters if each.kind.is_required()]
            takes_a_text = made.endswith(".Tool") and not written.argument("args_schema")
            if callee.function.is_coroutine and not written.argument("coroutine"):
                yield Problem(given, '"func" is never awaited; give an async one as "coroutine"')
            elif takes_a_text and len([each for each in needed if not is_injected(each)]) > 1:
                yield Problem(given, "a Tool gives its function one text; use StructuredTool")


def _left_to_the_model(trace: Trace, function: nodes.FuncDef, decorator: Call) -> Iterator[Problem]:
    """LangChain fills a parameter by its annotation, and asks the model for any other."""
    if callee_name(decorator.expr).startswith("lcel."):
        return
    for parameter in function.arguments:
        if needed := annotation_needed(trace.checker, function, parameter):
            problem = f'is filled in only if its annotation is "{needed}" alone'
            yield Problem(function, f'"{parameter.variable.name}" {problem}')


def _lacks_its_object(trace: Trace, function: nodes.FuncDef, decorator: Call) -> bool:
    """LangChain's tool binds no method, so a program would have to take the function out again."""
    if not function.info or callee_name(decorator.expr).startswith("lcel."):
        return False
    home = trace.sources.home(function)
    is_taken_out = any(home.attributes_named(each) for each in ("func", "coroutine"))
    return function.arg_names[:1] == ["self"] and not is_taken_out


def _has_a_docstring(function: nodes.FuncDef) -> bool:
    match function.body.body:
        case [nodes.ExpressionStmt(expr=nodes.StrExpr()), *_]:
            return True
    return False


def _unlike_its_schema(function: nodes.FuncDef, decorator: Call) -> str | None:
    schema = getattr(decorator.argument("args_schema"), "node", None)
    if not isinstance(schema, nodes.TypeInfo) or schema.fallback_to_any:
        return None
    if any(each.kind.is_star() for each in function.arguments):
        return None
    fields = fields_of(schema)
    parameters = {each.variable.name: each for each in function.arguments}
    for name, parameter in parameters.items():
        if parameter.kind.is_required() and name not in fields and not is_injected(parameter):
            return f'needs "{name}", which its args_schema lacks'
    for name in fields:
        if name not in parameters and name != "model_config":
            return f'takes no "{name}", which its args_schema has'
    return None


def _leaves_the_call_unanswered(trace: Trace, returned: nodes.Expression) -> bool:
    command = call_of(returned, "Command")
    if command is None or command.is_spread or command.argument("graph"):
        return False
    if callee_name(command.expr).startswith("lcel."):
        return False
    update = command.argument("update")
    keys = literals.keyed(trace.checker, update) if update else {}
    return keys is not None and not any(key is None or "message" in key for key in keys)

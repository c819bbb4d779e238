"""What some steps really give, where they are declared to give `Any` or something else."""

from mypy.nodes import (
    CallExpr,
    Decorator,
    Expression,
    MemberExpr,
    OpExpr,
)
from mypy.types import CallableType, TupleType, Type, UnionType, get_proper_type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.shapes import ANY, is_unknown
from lcel.mypy.pipelines.annotations import gives_something_else
from lcel.mypy.pipelines.functions import awaited
from lcel.mypy.pipelines.rows import as_type, plain_dict
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of, last_step, tool_decorator
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import is_an_invoke, is_pipe, method_name, receiver


def parsed_json(checker: Checker, expr: Expression) -> Type | None:
    method = method_name(expr)
    if not isinstance(expr, CallExpr) or method not in ("invoke", "ainvoke", "parse"):
        return None
    if not call_of(last_step(checker.sources, receiver(expr)), "JsonOutputParser"):
        return None
    # It may be a text too, but code that treats it as one has nearly always forgotten the parser.
    listed = checker.named("builtins.list", ANY)
    number = checker.named("builtins.float")
    return call_giving(checker, expr, UnionType([plain_dict(checker), listed, number, ANY]))


def tool_result(checker: Checker, expr: Expression) -> Type | None:
    """Given its arguments, and no tool call, a tool gives what its function does."""
    if not is_an_invoke(expr):
        return None
    given = literals.keyed(checker, expr.args[0]) if expr.args else None
    if given is None or given.keys() & {None, "args"}:
        return None
    function = checker.sources.definition(checker.sources.symbol(receiver(expr)))
    made = function and checker.sources.home(function).control.parent(function)
    decorator = tool_decorator(made) if isinstance(made, Decorator) else None
    if decorator is None or function is None or not isinstance(function.type, CallableType):
        return None
    if gives_something_else(checker, function):
        return call_giving(checker, expr, ANY)
    result = get_proper_type(as_type(checker, awaited(function.type.ret_type)))
    if decorator.argument("response_format"):  # The artifact is only for a message.
        result = get_proper_type(result.items[0] if isinstance(result, TupleType) else ANY)
    return None if is_unknown(result) else call_giving(checker, expr, result)


def unlike_a_state(checker: Checker, expr: Expression) -> Type | None:
    """LangGraph declares a dict also where a run gives chunks, one key, or a function's result."""
    if not is_an_invoke(expr):
        return None
    held = checker.known_type(receiver(expr))
    if not library_instance(held, "Pregel"):
        return None
    is_reshaped = any(Call(expr).argument(each) for each in ("output_keys", "stream_mode"))
    if library_instance(held, "CompiledStateGraph") and not is_reshaped:
        return None
    return call_giving(checker, expr, ANY)


def after_a_stored_prompt(checker: Checker, expr: Expression) -> Type | None:
    """A prompt from the hub may hold a schema, and the model after it then gives no message."""
    if not is_an_invoke(expr):
        return None
    chain = checker.resolve(receiver(expr))
    if not isinstance(chain, OpExpr) or not is_pipe(chain):
        return None
    match last_step(checker.sources, chain.left):
        case CallExpr(callee=MemberExpr(name="pull" | "pull_prompt")):
            return call_giving(checker, expr, ANY)
    return None


def call_giving(checker: Checker, call: CallExpr, output: Type) -> Type:
    """The type of an `invoke` or an `ainvoke` with this output."""
    is_async = method_name(call) == "ainvoke"
    return checker.named("typing.Coroutine", ANY, ANY, output) if is_async else output

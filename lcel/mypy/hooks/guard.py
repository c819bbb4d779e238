"""Keeping a fault in the plugin from ending mypy's run. It costs the code at hand."""

from collections.abc import Callable
from typing import TypeVar

from mypy.nodes import Context
from mypy.plugin import FunctionContext, FunctionSigContext, MethodContext, MethodSigContext
from mypy.types import FunctionLike, Type

from lcel.mypy.reporting import tell_failure
from lcel.mypy.syntax.checker import Checker

T = TypeVar("T")
ForSignature = TypeVar("ForSignature", bound=FunctionSigContext | MethodSigContext)
ForResult = TypeVar("ForResult", bound=FunctionContext | MethodContext)


def contained(checker: Checker, where: Context, work: Callable[[], T]) -> T | None:
    """What `work` gives. If it fails, that is reported, and this gives None."""
    try:
        with checker.unwinding():
            return work()
    except (Exception, SystemExit) as error:  # mypy exits where its own code raises.
        if checker.raises_faults():
            raise
        tell_failure(checker, error, where)
    return None


def signature_hook(
    hook: Callable[[ForSignature], FunctionLike] | None,
) -> Callable[[ForSignature], FunctionLike] | None:
    if hook is None:
        return None

    def guarded(ctx: ForSignature) -> FunctionLike:
        return contained(Checker(ctx.api), ctx.context, lambda: hook(ctx)) or ctx.default_signature

    return guarded


def result_hook(hook: Callable[[ForResult], Type] | None) -> Callable[[ForResult], Type] | None:
    if hook is None:
        return None

    def guarded(ctx: ForResult) -> Type:
        found = contained(Checker(ctx.api), ctx.context, lambda: hook(ctx))
        return found or ctx.default_return_type

    return guarded

"""What a step's function does with its first argument."""

from functools import cached_property

from mypy.nodes import Expression, FuncItem, IndexExpr, NameExpr, StrExpr, Var
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.syntax.sources import Callee, Sources
from lcel.mypy.syntax.uses import uses_of


class InputUses:
    def __init__(self, sources: Sources, callee: Callee) -> None:
        self.function: FuncItem = callee.function
        self.variable: Var | None = callee.parameters[0].variable if callee.parameters else None
        self._sources = sources
        self._home = sources.home(callee.function)

    @classmethod
    def of(cls, sources: Sources, step: Expression) -> "InputUses | None":
        """None if the function that the step runs cannot be seen."""
        match sources.callees(step):
            case [callee] if callee:
                return cls(sources, callee)
        return None

    @cached_property
    def parts(self) -> list[Expression]:
        return get_subexpressions(self.function.body)

    @property
    def sure_parts(self) -> list[Expression]:
        """The parts of the body that are evaluated whichever way its conditions go."""
        control = self._home.control
        own = (each for each in self.parts if control.function_around(each) is self.function)
        return [each for each in own if control.is_sure(each)]

    @property
    def is_changed(self) -> bool:
        """Whether the input, or anything inside it, is changed in place."""
        return self._home.is_changed(self.variable)

    @property
    def is_probed(self) -> bool:
        """Whether the input, or a dict inside it, is asked what it is or which keys it has."""
        if self.variable is None:
            return False
        uses = uses_of(self._sources, self.variable, self.function, as_given=True)
        if any(each.kind in ("probe", "test") for each in uses):
            return True
        return any(self._is_probed(each) for each in self.parts if self.path(each))

    def path(self, expr: Expression) -> tuple[str, ...] | None:
        """The keys by which the expression reads the input: `("a", "b")` for `x["a"]["b"]`."""
        if isinstance(expr, NameExpr) and self.variable and expr.node is self.variable:
            return ()
        if isinstance(expr, IndexExpr) and isinstance(expr.index, StrExpr):
            base = self.path(expr.base)
            return None if base is None else (*base, expr.index.value)
        return None

    def _is_probed(self, inner: Expression) -> bool:
        around = self._home.control.parent(inner)
        is_asked = getattr(around, "name", None) in ("get", "keys")
        return is_asked or getattr(around, "operators", None) in (["in"], ["not in"])

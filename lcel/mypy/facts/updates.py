"""What an expression may turn out to be, and which keys it then has as an update.

A dict is followed as it is written out, copied, merged and filled key by key, through helpers too.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, DictExpr, Expression, MemberExpr, NameExpr, TypeInfo, Var
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import Update, Value, Write
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import agent_call, call_of, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.control import position
from lcel.mypy.syntax.sources import Bound, Frame
from lcel.mypy.syntax.statements import is_an_invoke, method_name, receiver
from lcel.mypy.syntax.uses import Use, uses_of

COPYING_FUNCTIONS = ("copy.copy", "copy.deepcopy", "dataclasses.asdict", "builtins.list")
COPYING_METHODS = ("copy", "model_copy", "model_dump", "dict")
CHAT = "messages"
OVERWRITE = "__overwrite__"
#: A function with more ways than this to make its result is taken to have others, too.
MOST_WAYS = 64


class Way(NamedTuple):
    """One thing that an expression may be: `expr`, in `frame`. If it is a dict, its `update`."""

    expr: Expression
    frame: Frame
    update: Update | None = None


class Updates:
    """Reads the values of one step, whose function is given the state as `state`."""

    def __init__(
        self, checker: Checker, value_of: Callable[[Expression], Value], state: Var | None = None
    ) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._value_of = value_of
        self._state = state
        self._following: set[Expression] = set()
        self._uses: dict[tuple[Var, int], tuple[Frame, list[Use]]] = {}

    def ways(self, expr: Expression) -> list[Way]:
        unknown = [Way(expr, self._sources.frame)]
        if expr in self._following or len(self._following) > MOST_WAYS:
            return unknown
        self._following.add(expr)
        try:
            found = self._ways(expr)
        finally:
            self._following.remove(expr)
        if any(is_none(each.expr) for each in found) and self._sources.home(expr).is_tested(expr):
            found = [each for each in found if not is_none(each.expr)]
        return found[:MOST_WAYS] + unknown if len(found) > MOST_WAYS else found or unknown

    def update(self, expr: Expression) -> Update:
        """One update for all the ways, in which a key is sure if each has it."""
        found = [_as_update(each) for each in self.ways(expr)]
        writes = {}
        for update in found:
            for key, write in update.writes.items():
                is_sure = all(key in each.writes and each.writes[key].is_sure for each in found)
                writes[key] = write._replace(is_sure=is_sure)
        is_open = any(each.is_open for each in found)
        return Update(expr, writes, is_open, all(each.has_state for each in found))

    def changed(self, update: Update, uses: Iterable[Use], then: Expression | None) -> Update:
        """The update after these uses of its dict, as it is when `then` runs."""
        for use in uses:
            with self._sources.within(use.frame):
                update = self._after(update, use, self._is_sure(use, then))
        return update

    def _ways(self, expr: Expression) -> list[Way]:
        if isinstance(expr, NameExpr) and isinstance(expr.node, Var) and expr.kind == nodes.LDEF:
            return self._of_name(expr, expr.node)
        if update := self._written(expr):
            return [Way(expr, self._sources.frame, update)]
        found = self._in_frames(self._sources.alternatives(expr))
        home = self._sources.home(expr)
        if isinstance(expr, nodes.RefExpr) and any(each.expr in home.changed for each in found):
            return [_opened(each) for each in found]  # Any function may have changed a global.
        return found

    def _in_frames(self, values: Iterable[Bound]) -> list[Way]:
        found = []
        for value, frame in values:
            with self._sources.within(frame):
                found += self.ways(value)
        return found

    def _of_name(self, name: NameExpr, variable: Var) -> list[Way]:
        home = self._sources.home(name)
        frame = self._sources.frame
        reaching = home.reaching(name)
        assigned = [each for each in reaching if each.value is not name]
        is_as_given = len(assigned) < len(reaching) or not reaching
        if variable is self._state:
            found = [Way(name, frame, Update(name, has_state=True))] if is_as_given else []
            for binding in assigned:
                if binding.block:
                    found += self.ways(binding.value)
                else:
                    found.append(Way(name, frame))
        else:
            found = self._in_frames(self._sources.alternatives(name))
        if not any(each.update for each in found):
            return found
        since = (0, 0)
        if not is_as_given:  # What was done before it was assigned was done to another dict.
            since = min(position(each.target) for each in assigned)
        uses = [
            use
            for use in self._uses_of(variable, name)
            if position(use.outermost) > since and self._comes_before(use, name)
        ]
        return [self._with(each, uses, name) for each in found]

    def _uses_of(self, variable: Var, near: Expression) -> list[Use]:
        frame = self._sources.frame
        if (variable, id(frame)) not in self._uses:
            uses = uses_of(self._sources, variable, near, as_given=False)
            changes = [each for each in uses if each.kind in ("set", "merge", "remove", "escape")]
            self._uses[variable, id(frame)] = frame, changes  # The frame is kept for its id.
        return self._uses[variable, id(frame)][1]

    def _comes_before(self, use: Use, name: NameExpr) -> bool:
        control = self._sources.home(name).control
        is_this_call = control.is_inside(name, use.outermost)
        return not is_this_call and control.may_precede(use.outermost, name)

    def _with(self, way: Way, uses: list[Use], name: NameExpr) -> Way:
        if way.update is None:
            return way
        return way._replace(update=self.changed(way.update, uses, name))

    def _after(self, update: Update, use: Use, is_sure: bool) -> Update:
        if use.kind == "set" and use.key:
            write = self._write(use.key, use.where, use.value)
            write = write._replace(is_a_default=self._is_a_default(use))
            return _merged(update, Update(use.where, {use.key: write}), is_sure=is_sure)
        if use.kind == "merge" and use.value:
            return _merged(update, self.update(use.value), is_sure=is_sure)
        if use.kind == "remove":
            left = {key: each for key, each in update.writes.items() if use.key not in (key, None)}
            # The removal may be under a condition, so the key is neither sure nor ruled out.
            return Update(update.where, left, is_open=True)
        return update._replace(is_open=True) if use.kind in ("set", "escape") else update

    def _is_a_default(self, use: Use) -> bool:
        """Whether a key is set by `setdefault`, or under a condition that names it."""
        control = self._sources.home(use.where).control
        conditions = (control.parent(arm) for arm in control.arms_around(use.where))
        tests = [each.expr[0] for each in conditions if isinstance(each, nodes.IfStmt)]
        absences = (each for each in tests if _tests_absence(each))
        is_tested = any(use.key in self._texts_in(each) for each in absences)
        return method_name(use.where) == "setdefault" or is_tested

    def _texts_in(self, test: Expression) -> set[str]:
        """Also behind its names, as after `value = state.get("key")`."""
        values = map(self._checker.resolve, get_subexpressions(test))
        parts = (part for each in values for part in get_subexpressions(each))
        return {each.value for each in parts if isinstance(each, nodes.StrExpr)}

    def _is_sure(self, use: Use, then: Expression | None) -> bool:
        first, *inner = (*use.calls, use.where)
        control = self._sources.home(first).control
        is_reached = control.dominates(first, then) if then else control.is_sure(first)
        return is_reached and all(self._sources.home(each).control.is_sure(each) for each in inner)

    def _written(self, expr: Expression) -> Update | None:
        """The dict that an expression makes, if it is one that makes a dict."""
        match expr:
            case DictExpr():
                return self._of_items(expr, expr.items)
            case nodes.OpExpr(op="|") if any(each.update for each in self.ways(expr.left)):
                return self._of_items(expr, [(None, expr.left), (None, expr.right)])
            case CallExpr() if _makes_a_dict(expr):
                return self._of_items(expr, zip(map(_as_key, expr.arg_names), expr.args))
            case CallExpr(args=[inner]) if callee_name(expr) in COPYING_FUNCTIONS:
                return self._copy(expr, inner)
            case CallExpr() if method_name(expr) in COPYING_METHODS:
                return self._copy(expr, receiver(expr))
            case CallExpr() if self._gives_the_chat_back(expr):
                chat = self._write(CHAT, expr, None)._replace(repeats_key=True)
                return Update(expr, {CHAT: chat}, is_open=True)
        return None

    def _gives_the_chat_back(self, call: CallExpr) -> bool:
        """Whether an agent is run on the state's chat, which its result then starts with."""
        if not is_an_invoke(call) or not call.args:
            return False
        if not agent_call(self._checker.resolve(receiver(call))):
            return False
        given = self.update(call.args[0])
        write = given.writes.get(CHAT)
        return write.repeats_key if write else given.has_state

    def _copy(self, call: CallExpr, original: Expression) -> Update | None:
        if not all(each.update for each in self.ways(original)):
            return None
        update = self.update(original)._replace(where=call)
        for name, value in zip(call.arg_names, call.args):
            if name == "update":
                update = _merged(update, self.update(value))
            # `exclude=` and its kin change which keys the copy has.
            elif name and name != "deep":
                return None
        return update

    def _of_items(
        self, where: Expression, items: Iterable[tuple[Expression | None, Expression]]
    ) -> Update:
        update = Update(where)
        for written, value in items:
            key = literals.text(self._checker, written)
            if written is None:
                update = _merged(update, self.update(value))
            elif key is None:
                update = update._replace(is_open=True)
            else:
                # A keyword has no place of its own in the source, so its value is blamed.
                write = self._write(key, written if written.line > 0 else value, value)
                update = _merged(update, Update(where, {key: write}))
        return update

    def _write(self, key: str, where: Expression, value: Expression | None) -> Write:
        if value is None:
            return Write(key, where, self._value_of(nodes.TempNode(ANY)))
        given = self._checker.resolve(value)
        wrapper = call_of(given, "Overwrite")
        inner = wrapper.argument("value", 0) if wrapper else None
        inner = inner or (literals.keyed(self._checker, given) or {}).get(OVERWRITE)
        if wrapper or inner:
            return Write(key, where, self._value_of(inner or value), overwrites=True)
        return Write(
            key,
            where,
            self._value_of(value),
            repeats_key=self._holds(key, value),
            shortens_key=self._shortens(key, given),
            is_only_text=self._is_only_text(given),
            source=value,
            is_spelt_out=literals.items(self._checker, value) is not None,
        )

    def _holds(self, key: str, value: Expression, depth: int = 8) -> bool:
        """Whether a value is sure to hold all that the state has under a key."""
        match value:
            case _ if depth == 0 or self._state is None:
                return False
            case nodes.OpExpr(op="+"):
                parts = [value.left, value.right]
            case nodes.OpExpr(op="or"):
                parts = [value.left]
            case nodes.ListExpr():
                parts = [each.expr for each in value.items if isinstance(each, nodes.StarExpr)]
            case CallExpr(args=[inner]) if callee_name(value) in COPYING_FUNCTIONS:
                parts = [inner]
            case CallExpr(callee=MemberExpr(name="copy", expr=inner)):
                parts = [inner]
            case NameExpr():
                reaching = self._sources.home(value).reaching(value)
                parts = [each.value for each in reaching if each.block and len(reaching) == 1]
            case nodes.IndexExpr(index=nodes.StrExpr(value=read)) if read == key:
                write = self.update(value.base).writes.get(key)
                return self._is_a_read(key, value) or bool(write and write.repeats_key)
            case _:
                return self._is_a_read(key, value)
        return any(self._holds(key, each, depth - 1) for each in parts)

    def _shortens(self, key: str, value: Expression) -> bool:
        if trimmed := call_of(value, "trim_messages"):
            chat = trimmed.argument("messages", 0)
            return chat is not None and self._holds(key, chat)
        match value:
            case nodes.IndexExpr(index=nodes.SliceExpr(begin_index=nodes.UnaryExpr(expr=count))):
                # The last message alone is a common way to write nothing.
                return getattr(count, "value", None) != 1 and self._holds(key, value.base)
        return False

    def _is_only_text(self, value: Expression) -> bool:
        first, *others = literals.items(self._checker, value) or [value]
        made = call_of(self._checker.resolve(first), "AIMessage")
        if others or made is None or made.keywords.keys() - {"content", "name"} or made.is_spread:
            return False
        text = made.argument("content", 0)
        return text is not None and getattr(self._checker.resolve(text), "name", "") == "content"

    def _is_a_read(self, key: str, value: Expression) -> bool:
        match value:
            case nodes.IndexExpr(base=owner, index=nodes.StrExpr(value=read)):
                pass
            case CallExpr(
                callee=MemberExpr(name="get", expr=owner), args=[nodes.StrExpr(value=read), *_]
            ):
                pass
            case MemberExpr(expr=owner, name=read):
                pass
            case _:
                return False
        return read == key and isinstance(owner, NameExpr) and owner.node is self._state


def _as_key(keyword: str | None) -> Expression | None:
    return nodes.StrExpr(keyword) if keyword else None


def _tests_absence(test: Expression) -> bool:
    if isinstance(test, nodes.ComparisonExpr):
        return test.operators[0] in ("not in", "is")
    return isinstance(test, nodes.UnaryExpr) and test.op == "not"


def _makes_a_dict(call: CallExpr) -> bool:
    made = getattr(call.callee, "node", None)
    if not isinstance(made, TypeInfo):
        return callee_name(call) == "builtins.dict"
    # `class State(dict)` may declare keys too.
    constructor = made.get_containing_type_info("__init__")
    is_a_dict = constructor is not None and constructor.fullname == "builtins.dict"
    return is_a_dict or made.typeddict_type is not None


def _as_update(way: Way) -> Update:
    return way.update or Update(way.expr, is_open=not is_none(way.expr))


def _opened(way: Way) -> Way:
    return way._replace(update=way.update and way.update._replace(is_open=True))


def _merged(first: Update, second: Update, *, is_sure: bool = True) -> Update:
    writes = dict(first.writes)
    for key, write in second.writes.items():
        was_sure = key in writes and writes[key].is_sure
        writes[key] = write._replace(is_sure=was_sure or (is_sure and write.is_sure))
    has_state = first.has_state or (second.has_state and is_sure)
    return Update(first.where, writes, first.is_open or second.is_open, has_state)

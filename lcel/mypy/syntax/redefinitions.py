"""Names that a script or a notebook defines anew.

mypy keeps the first meaning of a name. So before it reads a module, each definition at the top
level but the last is renamed, with its uses: `State`, `State` and `State` become `State'`,
`State''` and `State`. mypy renames local variables in the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mypy import nodes, types
from mypy.nodes import MypyFile, NameExpr, Node, Statement

from lcel.mypy.syntax.control import children
from lcel.mypy.syntax.private import set_name
from lcel.mypy.syntax.statements import assignments, within

MARK = "'"
Names = dict[str, str]


def plain(text: str) -> str:
    """A name as the program writes it."""
    return text.rstrip(MARK)


def separate(module: MypyFile) -> None:
    """Give each definition at the top level a name of its own."""
    # A name that comes from `import *` cannot be renamed, so the module's own must come first.
    module.defs.sort(key=lambda statement: isinstance(statement, nodes.ImportAll))
    for statement in within(module, nested=True):
        if isinstance(statement, nodes.FuncDef):
            _drop_late_annotations(statement)
    imported: dict[str, str] = {}
    defined = [_defined_anew(statement, imported) for statement in module.defs]
    totals = Counter(name for names in defined for name in names)
    if max(totals.values(), default=0) < 2:
        return
    met: Counter[str] = Counter()
    current: Names = {name: name + MARK for name, total in totals.items() if total > 1}
    waiting = _Waiting()
    for statement, names in zip(module.defs, defined):
        waiting.before(statement, current)
        _rename_uses(statement, current)
        met.update(names)
        for name in names & current.keys():
            current[name] = name if met[name] == totals[name] else name + MARK * met[name]
        for name in names:
            waiting.settle(name)
        waiting.add(statement, names, current)
        _rename_definitions(statement, current)
    waiting.settle_all()


def _drop_late_annotations(function: nodes.FuncDef) -> None:
    """mypy does not see `x: T = ...` as an assignment to an `x` that the function has already."""
    known = {argument.variable.name for argument in function.arguments}
    for statement in within(function.body):
        assigned = _assigned_by(statement)
        if isinstance(statement, nodes.AssignmentStmt) and assigned & known:
            statement.type = statement.unanalyzed_type = None
        known |= assigned


class _Waiting:
    """The functions and classes whose bodies have not run yet.

    A body sees the names of the moment when it is first used, or else of when it was defined.
    """

    def __init__(self) -> None:
        self._bodies: dict[str, list[tuple[nodes.FuncItem, Names]]] = defaultdict(list)

    def add(self, statement: Statement, names: set[str], current: Names) -> None:
        for inner in within([statement]):
            for function in _functions_of(inner):
                self._bodies[min(names, default="")].append((function, {**current}))

    def before(self, code: Node, current: Names) -> None:
        """Rename in the bodies that this code uses, and in those that they use."""
        for name in _mentioned(code):
            for function, _ in self._bodies.pop(name, []):
                self.before(function.body, current)
                _rename_in_body(function, current)

    def settle(self, name: str) -> None:
        for function, then in self._bodies.pop(name, []):
            _rename_in_body(function, then)

    def settle_all(self) -> None:
        for name in [*self._bodies]:
            self.settle(name)


def _defined_anew(statement: Statement, imported: dict[str, str]) -> set[str]:
    """As `_defined_by`, without an import that only repeats an earlier one."""
    names = _defined_by(statement)
    origin = statement.id if isinstance(statement, nodes.ImportFrom) else ""
    new = {name for name in names if not origin or imported.get(name) != origin}
    imported.update(dict.fromkeys(names, origin))
    return new


def _defined_by(statement: Statement) -> set[str]:
    """The names that a statement is sure to define."""
    match statement:
        case nodes.FuncDef() | nodes.Decorator() | nodes.ClassDef() | nodes.OverloadedFuncDef():
            return {statement.name}
        case nodes.ImportFrom() if statement.id != "__future__":
            return {alias or name for name, alias in statement.names}
        case nodes.AssignmentStmt():
            targets = (target for target, _, _ in assignments(statement))
            return {each.name for each in targets if isinstance(each, NameExpr)} - {"__all__"}
    return set()


def _rename_definitions(statement: Statement, names: Names) -> None:
    match statement:
        case nodes.FuncDef():
            set_name(statement, names.get(statement.name, statement.name))
        case nodes.Decorator():
            _rename_definitions(statement.func, names)
            set_name(statement.var, statement.func.name)
        case nodes.OverloadedFuncDef():
            for item in statement.items:
                _rename_definitions(item, names)
        case nodes.ClassDef():
            statement.name = names.get(statement.name, statement.name)
        case nodes.ImportFrom():
            statement.names = [
                (name, names.get(alias or name, alias)) for name, alias in statement.names
            ]
        case nodes.AssignmentStmt():
            for target, _, _ in assignments(statement):
                if isinstance(target, NameExpr):
                    target.name = names.get(plain(target.name), target.name)


def _rename_in_body(function: nodes.FuncItem, names: Names) -> None:
    statements = [*within(function.body)]
    own = {argument.variable.name for argument in function.arguments}
    for statement in statements:
        own |= _defined_by(statement) | _assigned_by(statement)
    for statement in statements:
        if isinstance(statement, nodes.GlobalDecl):
            own -= {*statement.names}
            statement.names = [names.get(name, name) for name in statement.names]
    visible = {name: new for name, new in names.items() if name not in own}
    _rename_uses(function.body, visible)
    for statement in statements:
        for inner in _functions_of(statement):
            _rename_in_body(inner, visible)


def _functions_of(statement: Statement) -> list[nodes.FuncDef]:
    """The functions that a statement defines, itself or as methods."""
    if isinstance(statement, nodes.FuncDef):
        return [statement]
    if isinstance(statement, nodes.Decorator):
        return [statement.func]
    if isinstance(statement, nodes.OverloadedFuncDef):
        return [each for item in statement.items for each in _functions_of(item)]
    if isinstance(statement, nodes.ClassDef):
        return [each for inner in within(statement) for each in _functions_of(inner)]
    return []


def _assigned_by(statement: Statement) -> set[str]:
    return {each.name for each, _, _ in assignments(statement) if isinstance(each, NameExpr)}


def _rename_uses(code: Node, names: Names) -> None:
    """Rename all but what is in the bodies of functions, which run later."""
    pending = [(code, names)]
    while pending:
        node, names = pending.pop()
        parts = _evaluated_with(node)
        if isinstance(node, NameExpr):
            node.name = names.get(node.name, node.name)
        elif isinstance(node, nodes.ClassDef):
            fields = {name for each in node.defs.body for name in _fields_of(each)}
            outside = {name: new for name, new in names.items() if name not in fields}
            pending += [(each, names) for each in parts if each is not node.defs]
            pending.append((node.defs, outside))
            continue
        elif isinstance(node, nodes.LambdaExpr):
            own = {argument.variable.name for argument in node.arguments}
            names = {name: new for name, new in names.items() if name not in own}
        for annotation in _annotations(node):
            annotation.name = _renamed(annotation.name, names)
        pending += [(each, names) for each in parts]


def _fields_of(statement: Statement) -> set[str]:
    """The names that a statement in a class defines, with or without a value."""
    targets = statement.lvalues if isinstance(statement, nodes.AssignmentStmt) else []
    return {each.name for each in targets if isinstance(each, NameExpr)}


def _evaluated_with(node: Node) -> list[Node]:
    parts = children(node)
    if isinstance(node, nodes.FuncDef):
        return [each for each in parts if each is not node.body]
    if isinstance(node, nodes.ClassDef):
        return [*parts, *node.base_type_exprs]
    return parts


def _mentioned(code: Node) -> Iterator[str]:
    pending = [code]
    while pending:
        node = pending.pop()
        if isinstance(node, NameExpr):
            yield node.name
        if isinstance(node, nodes.AssignmentStmt):  # To define a name anew is not to use it.
            pending.append(node.rvalue)
        else:
            pending += _evaluated_with(node)


def _annotations(node: Node) -> Iterator[types.UnboundType]:
    """The names in the annotations of an assignment or a function, each once."""
    if not isinstance(node, nodes.AssignmentStmt | nodes.FuncDef):
        return
    pending: list[types.Type | None] = [node.type]
    while pending:
        match pending.pop():
            case types.UnboundType() as named:
                yield named
                pending += named.args
            case types.UnionType(items=items) | types.TypeList(items=items):
                pending += items
            case types.CallableType() as signature:
                pending += [*signature.arg_types, signature.ret_type]


def _renamed(dotted: str, names: Names) -> str:
    first, dot, rest = dotted.partition(".")
    return names.get(first, first) + dot + rest

"""What a module does with its names, read from its syntax.

mypy gives a variable one type. The plugin also wants the expression that a name stands for, and
has to know which values the program treats as plain dicts or replaces later.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef, MemberExpr, NameExpr, RefExpr, TypeInfo, Var
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.algebra.names import FOLLOWED_METHODS, LIBRARIES
from lcel.mypy.syntax.control import Control, position
from lcel.mypy.syntax.statements import (
    assignments,
    blocks,
    is_an_invoke,
    is_pipe,
    method_name,
    within,
)

MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
#: To set or change one of these attributes is to change the prompt that has it.
PROMPT_FIELDS = {"input_variables", "messages", "partial_variables", "template"}
#: The modules whose functions leave their arguments as they are.
READERS = ("builtins", "json", "pprint", "copy", "typing", "lcel", "langchain", "langgraph")
READING_METHODS = {*FOLLOWED_METHODS, "bind_tools", "from_messages", "join", "update", "extend"}
READING_METHODS |= {"debug", "info", "warning", "error", "exception"}


class Binding(NamedTuple):
    """`target` is set to `value` by a plain assignment in `block`, or else to something from it."""

    target: NameExpr | MemberExpr
    value: Expression
    block: Sequence[nodes.Statement] | None = None


class Bindings:
    """The assignments of one module, and the uses that its values are put to."""

    def __init__(self, module: nodes.MypyFile) -> None:
        self.module = module
        self.control: Control = Control(module)
        self.statements: list[nodes.Statement] = [*within(module, nested=True)]
        self.classes: list[nodes.ClassDef] = [
            each for each in self.statements if isinstance(each, nodes.ClassDef)
        ]
        self.functions: list[FuncDef] = [
            each for each in self.statements if isinstance(each, FuncDef)
        ]
        #: The function of each parameter.
        self.parameters: dict[Var, FuncDef] = {
            arg.variable: each for each in self.functions for arg in each.arguments
        }
        #: Every expression, and the innermost `def` around it.
        self.expressions: dict[Expression, FuncDef | None] = dict.fromkeys(
            get_subexpressions(module)
        )
        for function in self.functions:
            # Outer functions come first, so the innermost has the last word.
            self.expressions.update(dict.fromkeys(get_subexpressions(function.body), function))
        self.calls: list[CallExpr] = [
            each for each in self.expressions if isinstance(each, CallExpr)
        ]

        self._to_variable: dict[object, list[Binding]] = defaultdict(list)
        self._to_attribute: dict[str, list[Binding]] = defaultdict(list)
        self._uses: dict[str, list[Expression]] = defaultdict(list)
        self._found: dict[Var, list[Binding]] = {}
        self._reaching: dict[Expression, list[Binding]] = {}
        #: Every assignment.
        self.all: list[Binding] = []
        for block in blocks(module):
            for statement in block:
                self._read(statement, block)
        for expr in self.expressions:
            self._read(expr, None)

    # What is done with values.

    @cached_property
    def replaced(self) -> set[Expression]:
        """Values whose variable is given another value elsewhere."""
        return self._origins(each.value for each in self.all if len(self.of(each.target)) > 1)

    @cached_property
    def changed(self) -> set[Expression]:
        """Values that are changed in place."""
        return self._origins(self._uses["changed"])

    @cached_property
    def indexed(self) -> set[Expression]:
        """Values that are read with a computed key, or listed with others."""
        return self._origins(self._uses["indexed"])

    @cached_property
    def lent(self) -> set[Expression]:
        """Values that are handed to a function, which might change them."""
        return self._origins(self._uses["lent"])

    @cached_property
    def returned(self) -> set[Expression]:
        """Values that are returned, there and then or under a local name."""
        named = (each for name in self._returned_names for each in self.of(name))
        return {*self._uses["returned"], *(each.value for each in named)}

    @cached_property
    def declared(self) -> set[Expression]:
        """Values that stand in an annotated assignment, or are sure to be returned."""
        named = (self.value(name) or name for name in self._returned_names)
        return {*self._uses["returned"], *self._uses["annotated"], *named}

    @cached_property
    def grown(self) -> set[Expression]:
        """Values whose variable goes on to hold a longer pipe."""
        found = set()
        for binding in self.all:
            later = self.of(binding.target)[1:]
            if any(is_pipe(each.value) or not each.block for each in later):
                found.add(binding.value)
        return found

    @cached_property
    def subclassed(self) -> set[TypeInfo]:
        return {base for each in self.classes if each.info for base in each.info.mro[1:]}

    @cached_property
    def attributes_set(self) -> set[str]:
        """The attributes that are assigned on an object other than `self`, or by their names."""
        targets = (each.target for each in self.all if isinstance(each.target, MemberExpr))
        found = {each.name for each in targets if not self.owner(each.expr)}
        for call in self.calls:
            if getattr(call.callee, "name", None) in ("setattr", "__setattr__"):
                found |= {each.value for each in call.args[:2] if isinstance(each, nodes.StrExpr)}
        return found

    @cached_property
    def items_set(self) -> list[nodes.IndexExpr]:
        """Each `something[key]` that is assigned to."""
        targets = (target for each in self.statements for target, _, _ in assignments(each))
        return [each for each in targets if isinstance(each, nodes.IndexExpr)]

    @cached_property
    def keys_tested(self) -> set[str]:
        """Each `key` in a `"key" in something` or a `something.get("key")`."""
        found = set()
        for expr in self.expressions:
            match expr:
                case nodes.ComparisonExpr(operands=[nodes.StrExpr(value=key), _]):
                    found.add(key)
                case CallExpr(callee=MemberExpr(name="get"), args=[nodes.StrExpr(value=key), *_]):
                    found.add(key)
        return found

    @cached_property
    def imports_a_library(self) -> bool:
        return bool(self.imported_from(*LIBRARIES))

    @cached_property
    def uses_a_library(self) -> bool:
        """Whether it imports from LangChain or its kin, or calls one of their methods."""
        if self.imports_a_library:
            return True
        return any(is_an_invoke(each) for each in self.calls)

    @cached_property
    def has_tests(self) -> bool:
        has_a_test = any(each.name.startswith("test_") for each in self.functions)
        return has_a_test and any(isinstance(each, nodes.AssertStmt) for each in self.statements)

    def imported_from(self, *packages: str) -> dict[str, str]:
        """The real name of each thing that comes from one of these, by its name here."""
        found: dict[str, str] = {}
        for statement in self._imports:
            if statement.id.startswith(packages):
                found |= {alias or name: name for name, alias in statement.names}
        return found

    def defines(self, method: str | None) -> bool:
        """Whether a class here has such a method, which a value of unknown class may then mean."""
        return any(each.info and each.name == method for each in self.functions)

    def is_changed(self, var: nodes.SymbolNode | None) -> bool:
        return var in self._changed_variables

    def is_tested(self, value: Expression) -> bool:
        """Whether the code may have ruled out that this is None, here or under its name."""
        mentions = self.mentions(value.node) if isinstance(value, NameExpr) else []
        return any(map(self.control.is_a_condition, [value, *mentions]))

    def is_given(self, field: Var) -> bool:
        """Whether a call in this module may give a field of a class another value."""
        for call in self.calls:
            made = self.owner(call.callee)
            is_hidden = made and field.info in made.mro and None in call.arg_names
            if is_hidden or field.name in call.arg_names:
                return True
        return False

    # Names.

    def symbol(self, ref: Expression) -> nodes.SymbolNode | None:
        """What a name refers to, or an attribute of `self`, of a class or of a module."""
        if isinstance(ref, MemberExpr) and ref.node is None:
            owner = self.owner(ref.expr)
            found = owner and owner.get(ref.name)
            return found.node if found else None
        return ref.node if isinstance(ref, RefExpr) else None

    def owner(self, expr: Expression) -> TypeInfo | None:
        """The class that `self` or `cls` belongs to, or that a name stands for."""
        node = expr.node if isinstance(expr, RefExpr) else None
        method = self.parameters.get(node) if isinstance(node, Var) else None
        if method and method.info and not method.is_static and method.arguments[0].variable is node:
            return method.info
        return node if isinstance(node, TypeInfo) else None

    def mentions(self, symbol: nodes.SymbolNode | None) -> list[NameExpr | MemberExpr]:
        """Each name or attribute in this module that refers to the symbol."""
        return self._mentions.get(symbol, []) if symbol else []

    def of(self, ref: Expression) -> list[Binding]:
        """Every assignment in this module to a name or an attribute."""
        var = self.symbol(ref)
        if not isinstance(ref, NameExpr | MemberExpr) or not isinstance(var, Var):
            return []
        found = self.assigning(var)
        # A parameter has a value before any assignment.
        return [Binding(ref, ref), *found] if found and var in self.parameters else found

    def assigning(self, var: Var) -> list[Binding]:
        """Every assignment in this module that may set a variable."""
        if var not in self._found:
            candidates = self._to_attribute.get(var.name, []) if var.info else []
            attributes = [each for each in candidates if self._may_set(each.target, var)]
            self._found[var] = [*self._to_variable.get(var, []), *attributes]
        return self._found[var]

    def reaching(self, ref: Expression) -> list[Binding]:
        """The assignments whose value a name may have, where it is used."""
        if ref not in self._reaching:
            self._reaching[ref] = self._reaching_anew(ref)
        return self._reaching[ref]

    def is_inferred(self, ref: Expression) -> bool:
        """Whether a name or an attribute has no annotation."""
        var = self.symbol(ref)
        return isinstance(var, Var) and var.is_inferred

    def may_have_grown(self, ref: Expression) -> bool:
        """Whether a name may hold a longer pipe than at first, and it is not sure which."""
        return self.value(ref) is None and any(map(self._pipes_on, self.reaching(ref)))

    def value(self, ref: Expression) -> Expression | None:
        """The expression that a name is sure to stand for, where it is used."""
        return self._untouched(_only(self.reaching(ref)))

    def last_values(self, var: Var) -> list[Binding]:
        """The assignments whose value a variable may have once the module has run."""
        found = self.assigning(var)
        # Of assignments at the top level, one after another, the last one holds.
        is_straight = all(each.block is self.module.defs for each in found)
        return found[-1:] if is_straight else _without_placeholders(found)

    def only_value(self, var: Var) -> Expression | None:
        """The expression that a variable stands for once the module has run."""
        return self._untouched(_only(self.last_values(var)))

    def attributes_named(self, name: str) -> list[MemberExpr]:
        """Each `anything.name`."""
        return [each for each in self._by_name.get(f".{name}", []) if isinstance(each, MemberExpr)]

    def functions_named(self, fullname: str) -> list[FuncDef]:
        return self._functions.get(fullname, [])

    def calls_of(self, function: FuncDef) -> list[CallExpr]:
        """This module's calls of a function, or none if it also hands the function on."""
        found = []
        for use in self.uses_of(function):
            call = self.control.parent(use)
            if isinstance(call, CallExpr) and call.callee is use:
                found.append(call)
            elif function.name != "__init__":  # A class is also named in annotations and tests.
                return []
        # A decorator may register the function, to be called from elsewhere.
        return [] if function.is_decorated else found

    def uses_of(self, function: FuncDef) -> Sequence[Expression]:
        if not function.info:
            return self._by_name.get(function.fullname) or self.mentions(function)
        if function.name == "__init__":
            return self.mentions(function.info)
        # The class of a method's receiver is often not known.
        return self.attributes_named(function.name)

    # The tables behind these.

    @cached_property
    def _imports(self) -> list[nodes.ImportFrom]:
        return [each for each in self.statements if isinstance(each, nodes.ImportFrom)]

    @cached_property
    def _mentions(self) -> dict[nodes.SymbolNode | None, list[NameExpr | MemberExpr]]:
        found = defaultdict(list)
        for expr in self.expressions:
            if isinstance(expr, NameExpr | MemberExpr):
                found[self.symbol(expr)].append(expr)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[Expression]]:
        """Attributes by `.name`, and the names of the module by their full names."""
        found: dict[str, list[Expression]] = defaultdict(list)
        for expr in self.expressions:
            if isinstance(expr, MemberExpr):
                found[f".{expr.name}"].append(expr)
            elif isinstance(expr, NameExpr) and "." in expr.fullname:
                found[expr.fullname].append(expr)
        return found

    @cached_property
    def _functions(self) -> dict[str, list[FuncDef]]:
        found = defaultdict(list)
        for function in self.functions:
            found[function.fullname].append(function)
        return found

    @cached_property
    def _changed_variables(self) -> set[nodes.SymbolNode]:
        return {each.node for each in self.changed if isinstance(each, RefExpr) and each.node}

    @property
    def _returned_names(self) -> list[NameExpr]:
        names = (each for each in self._uses["returned"] if isinstance(each, NameExpr))
        return [each for each in names if each.kind == nodes.LDEF]

    def _reaching_anew(self, ref: Expression) -> list[Binding]:
        found = _without_placeholders(self.of(ref))
        if len(found) < 2:
            return found
        control = self.control
        sure = [each for each in found if control.is_set_before(each.target, ref)]
        last = max((each.target for each in sure), key=position, default=None)
        reaching = []
        for binding in found:
            if binding.value is ref:  # What the parameter was given.
                is_kept = last is None
            else:
                is_kept = binding.target is last or control.may_come_between(
                    last, binding.target, ref
                )
            if is_kept:
                reaching.append(binding)
        return reaching

    def _pipes_on(self, binding: Binding) -> bool:
        """`chain |= step`, `chain = chain | step`, or the same by a method."""
        statement = self.control.parent(binding.target)
        if isinstance(statement, nodes.OperatorAssignmentStmt):
            return statement.op == "|"
        value = binding.value
        if not is_pipe(value) and method_name(value) not in ("pipe", "with_structured_output"):
            return False
        return self.symbol(binding.target) in map(self.symbol, get_subexpressions(value))

    def _untouched(self, value: Expression | None) -> Expression | None:
        # A function that is handed a dict or a list may add to it.
        is_lent = isinstance(value, nodes.DictExpr | nodes.ListExpr) and value in self.lent
        return None if is_lent or value in self.changed else value

    def _may_set(self, target: Expression, attribute: Var) -> bool:
        other = self.symbol(target)
        # `anything.name = ...` may set it, unless that is known to be of an unrelated class.
        if other is attribute or not isinstance(other, Var):
            return True
        return bool(other.info) and attribute.info in other.info.mro

    def _origins(self, uses: Iterable[Expression]) -> set[Expression]:
        """The uses, and the expressions that their values come from."""
        found: set[Expression] = set()
        pending = list(uses)
        while pending:
            expr = pending.pop()
            if expr not in found:
                found.add(expr)
                pending += handed_on_by(expr)
                pending += [each.value for each in self.of(expr)]
        return found

    def _read(self, node: nodes.Node, block: list[nodes.Statement] | None) -> None:
        for target, value, is_whole in assignments(node):
            if isinstance(target, NameExpr | MemberExpr):
                self._bind(Binding(target, value, block if is_whole else None))
            if isinstance(target, nodes.IndexExpr):
                self._change(target.base)
            elif isinstance(target, MemberExpr) and target.name in PROMPT_FIELDS:
                self._change(target.expr)
        match node:
            case nodes.AssignmentStmt() if node.unanalyzed_type:
                self._uses["annotated"].append(node.rvalue)
            case nodes.ReturnStmt(expr=Expression() as value):
                self._uses["returned"].append(value)
            case nodes.IndexExpr() if not isinstance(node.index, nodes.StrExpr | nodes.IntExpr):
                self._uses["indexed"].append(node.base)
            case nodes.ListExpr() if len(node.items) > 1:  # mypy joins their rows into one.
                self._uses["indexed"] += node.items
            case MemberExpr() if node.name in MUTATORS:
                self._change(node.expr)
            case CallExpr() if may_change_arguments(node):
                self._uses["lent"] += [each for each in node.args if isinstance(each, RefExpr)]

    def _bind(self, binding: Binding) -> None:
        self.all.append(binding)
        target = binding.target
        is_plain = isinstance(target.node, Var) and not target.node.info
        if is_plain:
            self._to_variable[target.node].append(binding)
        else:
            self._to_attribute[target.name].append(binding)

    def _change(self, expr: Expression) -> None:
        self._uses["changed"].append(expr)
        if isinstance(expr, MemberExpr) and expr.name in PROMPT_FIELDS:
            self._uses["changed"].append(expr.expr)


def may_change_arguments(call: CallExpr) -> bool:
    """False for the functions and methods that are known to only read what they are given."""
    callee = call.callee
    if isinstance(callee, RefExpr) and callee.fullname:
        package = callee.fullname.partition(".")[0]
        is_global = "." in callee.fullname
        return not (is_global and package.partition("_")[0] in READERS)
    return not (isinstance(callee, MemberExpr) and callee.name in READING_METHODS)


def _without_placeholders(found: list[Binding]) -> list[Binding]:
    """`self.chain = None` only holds the place for a value, and so does a global's `None`."""
    return [each for each in found if not _is_placeholder(each)] or found


def _is_placeholder(binding: Binding) -> bool:
    return is_none(binding.value) and binding.target.kind != nodes.LDEF


def _only(found: list[Binding]) -> Expression | None:
    return found[0].value if len(found) == 1 and found[0].block else None


def is_none(expr: Expression | None) -> bool:
    return isinstance(expr, NameExpr) and expr.name == "None"


def handed_on_by(expr: Expression) -> list[Expression]:
    """The expressions whose values `expr` hands on, whole or in part."""
    match expr:
        case nodes.AwaitExpr():
            return [expr.expr]
        case nodes.IndexExpr():
            return [expr.base]
        case nodes.ConditionalExpr():
            return [expr.if_expr, expr.else_expr]
        case nodes.ListExpr():
            return expr.items
        case nodes.DictExpr():
            return [value for _, value in expr.items]
        case nodes.ListComprehension():
            return [expr.generator.left_expr]
        case CallExpr(callee=NameExpr(name="enumerate" | "list" | "next" | "zip")):
            return expr.args
        case CallExpr(callee=RefExpr(fullname="asyncio.runners.run")):
            return expr.args
    return []

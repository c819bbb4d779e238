"""Whether an operation on a traced value raises, and why."""

from collections.abc import Collection, Iterator
from types import GeneratorType

from mypy import nodes
from mypy.nodes import CallExpr, Expression, IndexExpr, MemberExpr
from mypy.types import Instance, ProperType, TupleType, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import (
    RUNNING,
    THREADS,
    is_library_class,
    is_library_method,
    library_base,
    library_instance,
    library_name,
)
from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY, arguments, as_row, is_unknown
from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.values import kind_of
from lcel.mypy.pipelines.wording import briefly, code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import is_pipe, method_name, receiver
from lcel.mypy.values.kinds import is_a_context_manager, item_of, options, relatives
from lcel.mypy.values.trace import Trace
from lcel.mypy.values.versions import is_for_an_older_version

WITH_ASYNC_TWINS = ("invoke", "batch", "get_state", "update_state")
#: An "agent" or a "tool" is often of the project's own, with an `async def invoke`.
NAMES_OF_STEPS = ("llm", "chain", "graph", "retriever")
#: To read one of these is to take a value for a step, a prompt or a message.
LIBRARIES_ATTRIBUTES = {*RUNNING, "bind_tools", "format_messages", "with_structured_output"}
LIBRARIES_ATTRIBUTES |= {"content", "page_content", "tool_calls"}
ARITHMETIC = ("+", "-", "*", "/", "//")


def misuses(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    """What is wrong with one expression or statement."""
    match node:
        case MemberExpr():
            yield from _attribute(trace, node)
        case IndexExpr():
            yield from _index(trace, node)
        case nodes.OpExpr() if node.op in ARITHMETIC:
            yield from _arithmetic(trace, node)
        case nodes.OperatorAssignmentStmt(op="+"):
            yield from _added_to_a_text(trace, node)
        case nodes.AssignmentStmt(lvalues=[nodes.TupleExpr(items=names)]):
            yield from _unpacking(trace, node.rvalue, names)
        case nodes.AwaitExpr():
            yield from _await(trace, node)
        case CallExpr():
            yield from _call(trace, node)
        case nodes.ForStmt():
            yield from _loop(trace, node.expr, node.index, node.is_async)
        case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
            for looped, target, is_async in zip(node.sequences, node.indices, node.is_async):
                yield from _loop(trace, looped, target, is_async)
        case nodes.ExpressionStmt(expr=CallExpr() as call) if _is_pending(trace.type_of(call)):
            yield Problem(call, f"{_named(call)} is never awaited, so it does not run; write await")
        case nodes.ExpressionStmt(expr=CallExpr() as call) if _is_a_stream(trace, call):
            yield Problem(call, f"{_named(call)} is never read, so it does not run; loop over it")


def _attribute(trace: Trace, read: MemberExpr) -> Iterator[Problem]:
    is_ours = read.name in LIBRARIES_ATTRIBUTES and read.node is None
    held = trace.type_of(read.expr) or (_plain_value(trace, read.expr) if is_ours else None)
    home = trace.sources.home(read)
    if held is None:
        return
    # A program may hang an attribute of its own on an object, but not on a dict.
    if read.name in home.attributes_set and not all(map(as_row, options(held))):
        return
    # In a helper, `name or step.__name__` is for the callers that give a function.
    if trace.is_in_a_helper and read.name == "__name__" and not home.control.is_sure(read):
        return
    if _fails([_lacks(trace, read, each) for each in options(held)], held):
        problem = f'which has no attribute "{read.name}"{_attribute_hint(held, read.name)}'
        is_warning = is_for_an_older_version(home, read.name)
        yield _problem(trace, read, read.expr, held, problem)._replace(is_warning=is_warning)


def _plain_value(trace: Trace, owner: Expression) -> Type | None:
    """A text, a dict or a function, which the source shows to be no step and no message."""
    is_a_class = isinstance(getattr(owner, "node", None), nodes.TypeInfo | nodes.TypeAlias)
    return None if is_a_class else trace.evident(owner)


def _lacks(trace: Trace, read: MemberExpr, held: ProperType) -> bool:
    checker = trace.checker
    if not checker.member(held, read.name).errors:
        return False
    if not isinstance(held, Instance) or is_a_context_manager(held):
        return True
    if held.type.name == "BaseModel":
        return False  # It stands for a model of any class.
    if held.type.module_name == "typing":  # Only its protocol is declared.
        is_plain = held.type.name in ("Coroutine", "Iterator", "AsyncIterator", "Sequence")
        return is_plain and not _is_of_a_generator(read.name) and not hasattr([], read.name)
    if family := relatives(checker, held):
        is_given = read.name in _given_to_messages(trace.sources.home(read))
        return not is_given and not any(each.get(read.name) for each in family)
    # The real class may be a subclass that has the attribute.
    is_named_a_base = held.type.name.startswith(("Base", "Runnable", "AgentAction", "_"))
    if held.type.is_abstract or (is_library_class(held.type) and is_named_a_base):
        own = _subclass_attributes(trace, read.expr, held)
        return own is not None and read.name not in own
    return True


def _given_to_messages(home: Bindings) -> Iterator[str | None]:
    """A message keeps every keyword that it is made with as an attribute."""
    for call in home.calls:
        made = home.owner(call.callee)
        if made and library_base(made, "BaseMessage"):
            yield from call.arg_names


def _subclass_attributes(trace: Trace, value: Expression, held: Instance) -> Collection[str] | None:
    """What a value has beyond the base that it is declared as, if the way it is made tells."""
    made = trace.checker.resolve(value)
    if is_pipe(made) or method_name(made) == "with_structured_output":
        return ("first", "middle", "last", "steps", "mapper", "bound")
    if library_instance(held, "BaseTool") and isinstance(
        trace.sources.symbol(made), nodes.Decorator
    ):
        return ("func", "coroutine")
    return None


def _is_of_a_generator(name: str) -> bool:
    return hasattr(GeneratorType, name.removeprefix("a")) or hasattr(GeneratorType, name)


def _attribute_hint(held: Type, name: str) -> str:
    first = options(held)[0]
    if _is_pending(held):
        return "; await it first"
    if is_a_context_manager(held):
        return '; open it in a "with"'
    if library_instance(getattr(first, "partial_fallback", None), "StateSnapshot"):
        return '; the state is its ".values"'
    if library_instance(first, "BaseMessage") and hasattr(str, name):
        return '; its text is ".text"'
    if library_instance(first, "StateGraph") and name in (*RUNNING, *THREADS, "get_graph"):
        return "; compile it first"
    if row := as_row(first):
        return f'; write ["{name}"]' if row.rest or name in row.fields else ""
    if name == "content" and isinstance(first, Instance) and first.type.has_base("builtins.str"):
        return "; it is the text already"
    return suggestion(name, first.type.names) if isinstance(first, Instance) else ""


def _index(trace: Trace, read: IndexExpr) -> Iterator[Problem]:
    held = trace.type_of(read.base)
    if held is None:
        return
    rows = [each for each in options(held) if isinstance(each, TypedDictType)]
    if rows and not isinstance(read.index, nodes.IntExpr | nodes.UnaryExpr | nodes.SliceExpr):
        return  # Which keys it has is another rule's matter.
    if _fails([each is None for each in trace.results(read, read.base, held)], held):
        key = read.index.value if isinstance(read.index, nodes.StrExpr) else ""
        wanted = f'["{key}"]' if key else "this index"
        problem = f"which does not take {wanted}{_index_hint(held, key)}"
        yield _problem(trace, read, read.base, held, problem)


def _index_hint(held: Type, key: str) -> str:
    first = options(held)[0]
    if _is_pending(held):
        return "; await it first"
    if key == "role" and library_instance(first, "BaseMessage"):
        return '; write ".type"'
    if isinstance(first, Instance) and first.type.get(key):
        return f'; write ".{key}"'
    return ""


def _arithmetic(trace: Trace, operation: nodes.OpExpr) -> Iterator[Problem]:
    if _adds_to_a_reply(trace, operation):
        problem = 'is a message, and with "+" that makes a template; its text is ".text"'
        yield Problem(operation, f"{_named(operation.left)} {problem}")
        return
    for operand, other in ((operation.left, operation.right), (operation.right, operation.left)):
        held = trace.type_of(operand)
        beside = trace.evident(other) if held else None
        if held is None or beside is None or len(options(beside)) > 1:
            continue
        # mypy minds two lists whose items differ, and Python does not.
        if all(_is_a_list(each) for each in (*options(held), *options(beside))):
            return
        if _fails([each is None for each in trace.results(operation, operand, held)], held):
            given = describe(trace.checker, beside)
            problem = f'which does not take "{operation.op}" with "{given}"'
            yield _problem(trace, operation, operand, held, problem)
            return


def _adds_to_a_reply(trace: Trace, operation: nodes.OpExpr) -> bool:
    """Nothing raises, since that is how a prompt is put together from messages written out."""
    if operation.op != "+" or not library_instance(trace.type_of(operation.left), "BaseMessage"):
        return False
    made = trace.checker.resolve(operation.left)
    made = made.expr if isinstance(made, nodes.AwaitExpr) else made
    if method_name(made) not in RUNNING:
        return False
    if "{" in literals.text_with_gaps(trace.checker, operation.right):
        return False  # With a variable, a template is what is meant.
    return kind_of(get_proper_type(trace.evident(operation.right) or ANY)) == "text"


def _added_to_a_text(trace: Trace, statement: nodes.OperatorAssignmentStmt) -> Iterator[Problem]:
    held = trace.type_of(statement.rvalue)
    is_a_text = kind_of(get_proper_type(trace.checker.known_type(statement.lvalue))) == "text"
    if held and is_a_text and library_instance(held, "BaseMessage"):
        problem = 'which cannot be added to a text; its text is ".text"'
        yield _problem(trace, statement.rvalue, statement.rvalue, held, problem)


def _unpacking(trace: Trace, value: Expression, names: list[Expression]) -> Iterator[Problem]:
    held = trace.type_of(value)
    if held and not any(_unpacks(each, names) for each in options(held)):
        yield _problem(trace, value, value, held, f"and not {len(names)} values")


def _await(trace: Trace, awaited: nodes.AwaitExpr) -> Iterator[Problem]:
    value = awaited.expr
    if _is_a_sync_twin(trace, value):
        problem = f"cannot be awaited; use a{method_name(value)}"
        yield Problem(awaited, f"{_named(value)} {problem}")
        return
    held = trace.type_of(value)
    callee = getattr(value, "callee", None)
    # The annotation of a callback, such as a hook's `handler`, often leaves out the `Awaitable`.
    if held is None or isinstance(getattr(callee, "node", None), nodes.Var):
        return
    failures = [bool(trace.checker.member(each, "__await__").errors) for each in options(held)]
    if _fails(failures, held):
        yield _problem(trace, awaited, value, held, "which cannot be awaited")


def _is_a_sync_twin(trace: Trace, call: Expression) -> bool:
    """Whatever a step gives, and even if that is not known, its `invoke` gives no coroutine."""
    method = method_name(call)
    if method not in WITH_ASYNC_TWINS:
        return False
    step = receiver(call)
    held = trace.type_of(step)
    if held is None:
        return method == "invoke" and _is_named_as_a_step(trace, call)
    runnables = [library_instance(each, "Runnable") for each in options(held)]
    return all(each and is_library_method(each.type, method) for each in runnables)


def _is_named_as_a_step(trace: Trace, call: Expression) -> bool:
    """Whether the receiver is `llm`, `get_llm()` or `qa_chain`, and no class says otherwise."""
    checker = trace.checker
    step = receiver(call)
    if not trace.sources.home(call).imports_a_library or not checker.may_guess(call):
        return False
    name = getattr(getattr(step, "callee", step), "name", "")
    last_word = plain(name).lower().rpartition("_")[2]
    return last_word in NAMES_OF_STEPS and checker.is_of_no_class(step)


def _call(trace: Trace, call: CallExpr) -> Iterator[Problem]:
    held = trace.type_of(call.callee)
    if held is None or not all(map(_cannot_be_called, options(held))):
        return
    made = call_of(trace.checker.resolve(call.callee), "tool")
    if made and not made.positional:
        return  # It may be a decorator yet.
    classes = (trace.sources.class_of(each.expr) for each in trace.sources.follow(call.callee))
    if any(each and each.get("__call__") for each in classes):
        return  # It is declared as a base of the user's own class.
    hint = '; write ".invoke(...)"' if library_instance(held, "Runnable") else ""
    problem = _problem(trace, call, call.callee, held, f"which cannot be called{hint}")
    is_warning = bool(hint) and is_for_an_older_version(trace.sources.home(call), "__call__")
    yield problem._replace(is_warning=is_warning)


def _cannot_be_called(held: ProperType) -> bool:
    if not isinstance(held, Instance):
        return isinstance(held, TypedDictType)
    if held.type.get("__call__") or held.type.fallback_to_any:
        return False
    is_a_base = held.type.is_abstract or held.type.is_protocol
    return not is_a_base or library_instance(held, "Runnable") is not None


def _loop(
    trace: Trace, looped: Expression, target: Expression, is_async: bool
) -> Iterator[Problem]:
    held = trace.type_of(looped)
    if held is None:
        return
    wanted = "__aiter__" if is_async else "__iter__"
    if _fails([not _can_loop(trace, each, wanted) for each in options(held)], held):
        statement = "async for" if is_async else "for"
        yield _problem(trace, looped, looped, held, f'which "{statement}" cannot go through')
        return
    match options(item_of(held) or ANY), target:
        case [item], nodes.TupleExpr(items=names) if not _unpacks(item, names):
            given = describe(trace.checker, item)
            yield Problem(target, f'{_named(looped)} gives "{given}", and not {len(names)} values')


def _can_loop(trace: Trace, held: ProperType, method: str) -> bool:
    """A message can be looped over, as any pydantic model, but nobody wants its fields that way."""
    return (
        not library_instance(held, "BaseMessage") and not trace.checker.member(held, method).errors
    )


def _unpacks(item: ProperType, names: list[Expression]) -> bool:
    if any(isinstance(each, nodes.StarExpr) for each in names):
        return True
    if isinstance(item, TupleType):
        return len(item.items) == len(names)
    return not (as_row(item) or library_instance(item, "BaseMessage"))


def _fails(failures: list[bool], held: Type) -> bool:
    """With `Any` among its types, a value is declared widely. It fails only if each other does."""
    known = [fails for fails, each in zip(failures, options(held)) if not is_unknown(each)]
    is_wide = len(known) < len(failures) or any(map(_is_of_a_library, options(held)))
    return bool(known) and (all(known) if is_wide else any(known))


def _is_of_a_library(held: ProperType) -> bool:
    if isinstance(held, Instance):
        return is_library_class(held.type) or held.type.fullname.startswith("pydantic.")
    return isinstance(held, TypedDictType) and bool(library_name(held.fallback.type.fullname))


def _is_pending(held: Type | None) -> bool:
    return held is not None and any(arguments(each, "typing.Coroutine") for each in options(held))


def _is_a_stream(trace: Trace, call: CallExpr) -> bool:
    if method_name(call) not in ("stream", "astream"):
        return False
    step = library_instance(trace.type_of(receiver(call)), "Runnable")
    return step is not None and is_library_method(step.type, "stream")


def _is_a_list(held: ProperType) -> bool:
    return isinstance(held, Instance) and held.type.fullname in ("builtins.list", "typing.Sequence")


def _problem(trace: Trace, where: nodes.Node, operand: Expression, held: Type, why: str) -> Problem:
    known = [each for each in options(held) if not is_unknown(each)]
    kind = briefly(" | ".join(describe(trace.checker, each) for each in known))
    return Problem(where, f'{_named(operand)} is "{kind}", {why}')


def _named(expr: Expression) -> str:
    return f'"{code(expr)}"'

"""Steps that are functions, classes or other callable objects, judged by their signatures."""

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.expandtype import expand_type
from mypy.nodes import Expression, TempNode
from mypy.types import (
    CallableType,
    FunctionLike,
    Instance,
    Type,
    TypeVarType,
    UnionType,
    get_proper_type,
)

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.shapes import (
    ANY,
    MayNarrowTo,
    Row,
    Shape,
    arguments,
    as_row,
    depends_on_input,
    either,
    is_unknown,
    members,
)
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines.annotations import believed, keys_returned
from lcel.mypy.pipelines.summary import Demands, FurtherParameters
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.pipelines.wording import describe, label
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import without_decorators

INJECTED = ("config", "run_manager")
STREAMS = ("typing.Iterable", "typing.AsyncIterable")
ITERATORS = ("typing.Iterator", "typing.AsyncIterator")


def signatures(checker: Checker, function: Shape) -> FunctionLike | None:
    """How a value can be called, if that is known."""
    if isinstance(function, Instance):
        remaining = function.extra_attrs and function.extra_attrs.attrs.get("__mypy_partial")
        function = get_proper_type(remaining or checker.member(function, "__call__").type)
    return function if isinstance(function, FunctionLike) else None


def bare_function(walk: Walk, step: Expression, function: FunctionLike, flow: Inflow) -> Shape:
    """The output of a function put straight in a pipe, where a generator maps a stream."""
    signature = function.items[0]
    generator = _is_generator(signature)
    # Of a `Callable[...]` only the type is known. From an iterator to one, it maps a stream.
    if generator is None and _chunk(signature.ret_type, ITERATORS) is not None:
        if not signature.arg_types or _chunk(signature.arg_types[0], ITERATORS) is None:
            return ANY
        generator = True
    return (transform if generator else call)(walk, step, function, flow)


def transform(walk: Walk, step: Expression, function: FunctionLike, flow: Inflow) -> Shape:
    """The output of a function from a stream of chunks to a stream of chunks."""
    signature = _erased(function.items[0])
    taken = get_proper_type(signature.arg_types[0]) if signature.arg_types else ANY
    need = _chunk(taken, STREAMS)
    if need is not None and not arguments(taken, "typing.Collection"):
        # A chunk may be of a subclass of the whole, as `AIMessageChunk` is.
        walk.require(step, flow, MayNarrowTo(need))
    elif len(members(taken)) == 1 and not is_unknown(taken):
        walk.blame(
            step,
            "wrong-input",
            f"{label(step)} is a generator, so it gets an iterator of chunks and not "
            f'"{describe(walk.checker, taken)}"; for one whole value, wrap it in RunnableLambda',
        )
    walk.supply(step, flow, _keywords(signature))
    walk.demands |= demands(signature)
    return _chunk(signature.ret_type, STREAMS) or ANY


def call(walk: Walk, step: Expression, function: FunctionLike, flow: Inflow) -> Shape:
    """The output of a function that is called with the whole input."""
    if isinstance(function, CallableType):
        function = believed(walk.checker, step, function, {0: walk.as_type(flow.shape)})
    usable = [item for item in function.items if _takes_input(item)]
    if not usable:
        walk.blame(
            step, "not-a-step", f"{label(step)} has no parameter for what {flow.source} gives"
        )
        return ANY
    signature = usable[0]
    fits = walk.require(step, flow, either(_erased(item).arg_types[0] for item in usable))
    if len(function.items) == 1:
        walk.supply(step, flow, _keywords(_erased(signature)))
        walk.demands |= demands(signature)
    if len(function.items) == 1 and not signature.variables:
        result = signature.ret_type
    else:
        result = _solve(walk, step, function, flow) if fits else ANY
    if _is_generator(signature):
        # The chunks of a generator are added up to one value.
        return _chunk(result, STREAMS) or ANY
    if _is_generator(signature) is None and _chunk(result, ITERATORS):
        return ANY
    if _names_no_keys(result) and (keys := keys_returned(walk.checker, step)):
        return Row(dict.fromkeys(keys, ANY))
    return settle(walk, step, result, flow)


def _names_no_keys(result: Type) -> bool:
    given = awaited(get_proper_type(result))
    row = as_row(given)
    return is_unknown(given) or (row is not None and not row.fields)


def settle(walk: Walk, step: Expression, result: Shape, flow: Inflow) -> Shape:
    """What a function's result amounts to, once it is awaited and a returned Runnable has run."""
    results = members(either(map(awaited, members(result))))
    sure = len(results) == 1 and len(members(flow.shape)) == 1
    outputs = []
    for each in results:
        if isinstance(each, Type) and (runnable := library_instance(each, "Runnable")):
            summary = summaries.declared(walk.checker, runnable)
            # If it is not sure which step is returned for which input, a misfit is no bug.
            each = (walk if sure else walk.fork()).apply(step, flow.plain(), summary)
        outputs.append(each)
    return either(outputs)


def demands(signature: CallableType) -> Demands:
    definition = _definition(signature)
    is_async = definition and (definition.is_coroutine or definition.is_async_generator)
    return Demands(definition.name if definition and is_async else "")


def _solve(walk: Walk, step: Expression, function: FunctionLike, flow: Inflow) -> Type:
    """The result of a generic or overloaded function for this input."""
    walk.unfinished |= depends_on_input(flow.shape)
    extra = _required(function.items[0]) if len(function.items) == 1 else []
    values: list[Expression] = [TempNode(walk.as_type(flow.shape)), *(TempNode(ANY) for _ in extra)]
    kinds = [nodes.ARG_POS] + [nodes.ARG_NAMED] * len(extra)
    trial = walk.checker.trial(nodes.CallExpr(TempNode(function), values, kinds, [None, *extra]))
    if not trial.errors:
        return trial.type
    # mypy's rules for rows are stricter than ours, so only its word on other values counts.
    given = describe(walk.checker, flow.shape)
    if "{" not in given and "object" not in given and not as_row(flow.shape):
        walk.blame(
            step, "wrong-input", f'{label(step)} cannot take "{given}", which {flow.source} gives'
        )
    return ANY


def _widest(variable: TypeVarType) -> Type:
    if variable.values:
        return UnionType.make_union(variable.values)
    return _loose(variable.upper_bound)


def _erased(signature: CallableType) -> CallableType:
    """The signature with its own type variables at their widest."""
    variables = [each for each in signature.variables if isinstance(each, TypeVarType)]
    bounds = {each.id: _widest(each) for each in variables}
    own = {each.id for each in signature.variables}
    erased = get_proper_type(erase_typevars(expand_type(signature, bounds), own))
    assert isinstance(erased, CallableType)
    return erased.with_unpacked_kwargs()


def _loose(bound: Type) -> Type:
    return ANY if is_unknown(get_proper_type(bound)) else bound


def _takes_input(signature: CallableType) -> bool:
    return any(kind.is_positional(star=True) for kind in signature.arg_kinds[:1])


def _required(signature: CallableType) -> list[str]:
    further = zip(signature.arg_names[1:], signature.arg_kinds[1:])
    return [name for name, kind in further if name and kind.is_required()]


def _keywords(signature: CallableType) -> FurtherParameters:
    further = zip(signature.arg_names[1:], signature.arg_kinds[1:], signature.arg_types[1:])
    fields = {name: need for name, kind, need in further if name and not kind.is_star()}
    required = {*_required(signature)} - {*INJECTED}
    row = Row(fields, tuple(name for name in fields if name not in required))
    # A parameter of `Callable[[A, B], C]` has a name that the type does not give.
    return FurtherParameters(row, signature.is_kw_arg or None in signature.arg_names[1:])


def _is_generator(signature: CallableType) -> bool | None:
    """Whether the function's body yields; None if only its type is known."""
    definition = _definition(signature)
    return (definition.is_generator or definition.is_async_generator) if definition else None


def _definition(signature: CallableType) -> nodes.FuncItem | None:
    found = signature.definition
    found = without_decorators(found)
    return found if isinstance(found, nodes.FuncItem) and not signature.is_type_obj() else None


def _chunk(stream: Type, kinds: tuple[str, ...]) -> Type | None:
    found = (arguments(get_proper_type(stream), kind) for kind in kinds)
    return next((args[0] for args in found if args), None)


def awaited(result: Shape) -> Shape:
    promised = arguments(result, "typing.Awaitable")
    return promised[0] if promised else result

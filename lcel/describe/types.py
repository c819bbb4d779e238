"""What a step takes and gives. Needs flow back through a pipe, and outputs flow forward."""

from __future__ import annotations

from functools import reduce
from types import UnionType
from typing import Any, Union, get_args

from returns.result import Failure, Result, Success

from lcel.base.config import ROOT, Scope, with_defaults
from lcel.combinators.binding import RunnableBinding
from lcel.combinators.configurable import Configurable
from lcel.combinators.each import RunnableEach
from lcel.combinators.function import RunnableLambda
from lcel.combinators.generator import RunnableGenerator
from lcel.combinators.parallel import RunnableParallel
from lcel.combinators.recovery import RunnableWithFallbacks
from lcel.combinators.results import OnTrack, RunnableRecover, RunnableResult, RunnableUnwrap
from lcel.combinators.routing import RouterRunnable, RunnableBranch
from lcel.combinators.rows import RunnableAssign, RunnablePassthrough, RunnablePick
from lcel.combinators.sequence import RunnableSequence
from lcel.core.combinator import Layer
from lcel.core.runnable import Runnable
from lcel.describe.annotations import (
    Annotation,
    Entry,
    both,
    either,
    keys_of,
    origin_of,
    row,
    unrefined,
    values_of,
)
from lcel.describe.inside import overrides, wrapped
from lcel.describe.signatures import item_type, parameter_type, result_type, type_arguments
from lcel.runtime.functions import Function


def input_type(step: Runnable) -> Annotation:
    return unrefined(_takes(step, ROOT, Any))


def output_type(step: Runnable) -> Annotation:
    return unrefined(_gives(step, ROOT, _takes(step, ROOT, Any)))


def takes(step: Runnable, scope: Scope, needed: Annotation = Any) -> Annotation:
    """What `step` must be given, if `needed` is what the next step needs."""
    if not overrides(step, "InputType"):
        return _takes(step, scope, needed)
    declared = step.InputType
    if values_of(declared) is None or isinstance(step, Runnable):
        return declared
    return _with_fields(declared, step.get_input_schema(with_defaults(scope)))


def gives(step: Runnable, scope: Scope, given: Annotation) -> Annotation:
    """What `step` gives, if `given` is what it gets."""
    if not overrides(step, "OutputType"):
        return _gives(step, scope, given)
    declared = step.OutputType
    if values_of(declared) is None or isinstance(step, Runnable):
        return declared
    return _with_fields(declared, step.get_output_schema(with_defaults(scope)))


def _with_fields(declared: Annotation, model: Any) -> Annotation:
    """LangChain's steps declare a plain dict, and list its keys only in their schema."""
    fields = {name: field for name, field in model.model_fields.items() if name != "root"}
    keys = {
        field.alias or name: Entry(field.annotation, field.is_required())
        for name, field in fields.items()
    }
    return row(keys, declared)


def _takes(step: Runnable, scope: Scope, needed: Annotation) -> Annotation:
    match step:
        case RunnableLambda():
            return parameter_type(_function(step))
        case RunnableGenerator():
            return item_type(parameter_type(_function(step)))
        case RunnableSequence():
            return reduce(lambda need, each: takes(each, scope, need), step.steps[::-1], needed)
        case RunnableParallel():
            later = keys_of(needed)
            return both(
                takes(each, scope, later.get(name, Entry()).annotation)
                for name, each in step.steps__.items()
            )
        case RunnablePassthrough():
            return step.input_type or needed
        case RunnableAssign():
            # What the next step needs, but for the new keys, must be in the input already.
            passed = {k: key for k, key in keys_of(needed).items() if k not in step.mapper.steps__}
            return row(keys_of(both([takes(step.mapper, scope, needed), row(passed)])))
        case RunnablePick(keys=str(name)):
            return row({name: Entry(needed)})
        case RunnablePick():
            later = keys_of(needed)
            return row({name: later.get(name, Entry(required=False)) for name in step.keys})
        case RunnableBranch():
            tests = [takes(test, scope) for test, _ in step.branches]
            arms = [takes(arm, scope, needed) for arm in _arms(step)]
            # Only one arm runs, so a key is required only if every arm requires it.
            keys = keys_of(both(arms))
            for name, key in keys.items():
                always = all(keys_of(arm).get(name, Entry(Any, False)).required for arm in arms)
                keys[name] = key._replace(required=always)
            differ = keys and any(arm != arms[0] for arm in arms)
            return both([row(keys) if differ else both(arms), *tests])
        case RunnableEach():
            return _of(list, takes(step.bound, scope, item_type(needed)))
        case RunnableWithFallbacks():
            return takes(step.runnable, scope, needed)
        case Layer():
            return takes(step.bound, scope, needed)
        case RunnableResult():
            return takes(step.bound, scope)
        case RunnableBinding() if step.custom_input_type is not None:
            return step.custom_input_type
        case RunnableBinding() | Configurable():
            return takes(*wrapped(step, scope), needed)
    return type_arguments(type(step))[0]


def _gives(step: Runnable, scope: Scope, given: Annotation) -> Annotation:
    match step:
        case RunnableLambda() | RunnableGenerator():
            return result_type(_function(step))
        case RunnableSequence():
            return reduce(lambda value, each: gives(each, scope, value), step.steps, given)
        case RunnableParallel():
            return row({k: Entry(gives(each, scope, given)) for k, each in step.steps__.items()})
        case RunnablePassthrough():
            return step.input_type or given
        case RunnableAssign():
            return row(keys_of(given) | keys_of(gives(step.mapper, scope, given)))
        case RunnablePick(keys=str(name)):
            return keys_of(given).get(name, Entry()).annotation
        case RunnablePick():
            return row({name: key for name, key in keys_of(given).items() if name in step.keys})
        case RunnableBranch():
            return either(gives(arm, scope, given) for arm in _arms(step))
        case RouterRunnable():
            return either(gives(route, scope, Any) for route in step.runnables.values())
        case RunnableEach():
            return _of(list, gives(step.bound, scope, item_type(given)))
        case RunnableWithFallbacks():
            return either(gives(each, scope, given) for each in step.runnables)
        case Layer():
            return gives(step.bound, scope, given)
        case OnTrack():
            return _past(step, scope, given)
        case RunnableResult():
            success = _of(Success, gives(step.bound, scope, given))
            return either([success, *(_of(Failure, error) for error in step.errors)])
        case RunnableUnwrap():
            successes = (each for each in _cases(given) if origin_of(each) is Success)
            return either(get_args(each)[0] for each in successes)
        case RunnableBinding() if step.custom_output_type is not None:
            return step.custom_output_type
        case RunnableBinding() | Configurable():
            return gives(*wrapped(step, scope), given)
    return type_arguments(type(step))[1]


def _past(step: OnTrack, scope: Scope, given: Annotation) -> Annotation:
    """The cases of a result that pass a step by, and those that it gives for the others."""

    def is_taken(case: Annotation) -> bool:
        if isinstance(step, RunnableRecover):
            error = get_args(case)[0] if origin_of(case) is Failure else None
            return isinstance(error, type) and issubclass(error, step.errors)
        return origin_of(case) is Success

    def as_a_result(output: Annotation) -> Annotation:
        return output if origin_of(output) in (Success, Failure, Result) else _of(Success, output)

    taken = either(get_args(each)[0] for each in _cases(given) if is_taken(each))
    outputs = _cases(gives(step.step, scope, taken))
    passed_by = [each for each in _cases(given) if not is_taken(each)]
    return either([*map(as_a_result, outputs), *passed_by])


def _of(generic: Annotation, argument: Annotation) -> Annotation:
    """`generic[argument]`, which a type checker would read as a type if it stood in place."""
    return generic[argument]


def _cases(annotation: Annotation) -> tuple[Annotation, ...]:
    return get_args(annotation) if origin_of(annotation) in (Union, UnionType) else (annotation,)


def _function(step: RunnableLambda | RunnableGenerator) -> Function:
    return next(function for function in (step.func, step.afunc) if function is not None)


def _arms(step: RunnableBranch) -> list[Runnable]:
    return [*(arm for _, arm in step.branches), step.default]

"""A generated pipeline, built again from langchain-core's classes."""

from inspect import isgeneratorfunction

from hypothesis import reject
from langchain_core import runnables as theirs

import lcel
from lcel.combinators.configurable import (
    RunnableConfigurableAlternatives,
    RunnableConfigurableFields,
)
from lcel.laws import steps


class Append(theirs.RunnableSerializable[str, str]):
    ending: str = "?"
    refuses: str = ""

    def invoke(self, input, config=None, **kwargs):
        return OUR_APPEND.invoke(self, input, config, **kwargs)


OUR_APPEND = steps.Append


def both(function):
    """They run no sync generator under an async method, so each is given its async twin."""
    return function, getattr(steps, f"a{function.__name__}")


def twin(step):
    match step:
        case lcel.RunnableRetry() if step.retry_if_result:
            pass
        case lcel.RunnableWithFallbacks() if step.fallback_if_result:
            pass
        case lcel.RunnableSequence():
            return theirs.RunnableSequence(*map(twin, step.steps))
        case lcel.RunnableParallel():
            return theirs.RunnableParallel({key: twin(each) for key, each in step.steps__.items()})
        case lcel.RunnableEach():
            return twin(step.bound).map()
        case lcel.RunnableAssign():
            return theirs.RunnableAssign(twin(step.mapper))
        case lcel.RunnablePick():
            return theirs.RunnablePick(step.keys)
        case lcel.RunnablePassthrough():
            return theirs.RunnablePassthrough(step.func, step.afunc)
        case lcel.RunnableBranch():
            arms = [(twin(test), twin(arm)) for test, arm in step.branches]
            return theirs.RunnableBranch(*arms, twin(step.default))
        case lcel.RouterRunnable():
            return theirs.RouterRunnable({key: twin(each) for key, each in step.runnables.items()})
        case lcel.RunnableRetry():
            return twin(step.bound).with_retry(
                retry_if_exception_type=step.retry_exception_types,
                wait_exponential_jitter=False,
                stop_after_attempt=step.max_attempt_number,
            )
        case lcel.RunnableBinding():
            config = lcel.merge_configs(step.config)
            return theirs.RunnableBinding(
                bound=twin(step.bound), kwargs={**step.kwargs}, config=config
            )
        case lcel.RunnableWithFallbacks():
            return twin(step.runnable).with_fallbacks(
                [*map(twin, step.fallbacks)],
                exceptions_to_handle=step.exceptions_to_handle,
                exception_key=step.exception_key,
            )
        case RunnableConfigurableAlternatives():
            others = {key: twin(each) for key, each in step.alternatives.items()}
            which = theirs.ConfigurableField(step.which.id)
            return twin(step.default).configurable_alternatives(which, **others)
        case RunnableConfigurableFields():
            return twin(step.default).configurable_fields(ending=theirs.ConfigurableField("ending"))
        case lcel.RunnableGenerator():
            return theirs.RunnableGenerator(*both(step.func))
        case lcel.RunnableLambda() if isgeneratorfunction(step.func):
            return theirs.RunnableLambda(*both(step.func))
        case lcel.RunnableLambda(func=steps.delegate):
            return theirs.RunnableLambda(lambda x, **kw: twin(step.func(x, **kw)), name="delegate")
        case lcel.RunnableLambda():
            return theirs.RunnableLambda(step.func, step.afunc)
        case steps.Append():
            return Append(name=step.get_name(), ending=step.ending, refuses=step.refuses)
    return reject()  # They have no results, limits or rejected outputs.

"""LangChain's Runnable core, small and fast, with pipelines that mypy checks.

>>> (RunnableLambda(str.split) | {"count": len, "first": min}).invoke("to be")
{'count': 2, 'first': 'be'}
"""

from lcel.base.callbacks import AsyncCallbackHandler, BaseCallbackHandler
from lcel.base.chunks import AddableDict, aadd, add
from lcel.base.config import (
    RunnableConfig,
    ensure_config,
    get_config_list,
    merge_configs,
    patch_config,
)
from lcel.base.imports import when_imported
from lcel.combinators.binding import RunnableBinding
from lcel.combinators.configurable import (
    ConfigurableField,
    ConfigurableFieldMultiOption,
    ConfigurableFieldSingleOption,
    ConfigurableFieldSpec,
)
from lcel.combinators.each import RunnableEach
from lcel.combinators.function import RunnableLambda, chain
from lcel.combinators.generator import RunnableGenerator
from lcel.combinators.parallel import RunnableMap, RunnableParallel
from lcel.combinators.rate_limit import RateLimit
from lcel.combinators.recovery import (
    ExponentialJitterParams,
    OutputRejectedError,
    RunnableRetry,
    RunnableWithFallbacks,
)
from lcel.combinators.routing import RouterInput, RouterRunnable, RunnableBranch
from lcel.combinators.rows import RunnableAssign, RunnablePassthrough, RunnablePick
from lcel.combinators.sequence import RunnableSequence
from lcel.concurrency.offload import run_in_executor
from lcel.concurrency.threads import ContextThreadPoolExecutor
from lcel.core.coerce import coerce_to_runnable
from lcel.core.runnable import Runnable
from lcel.core.serializable import RunnableSerializable
from lcel.observe.custom import adispatch_custom_event, dispatch_custom_event
from lcel.observe.run import Run
from lcel.observe.schema import StreamEvent

__all__ = [
    "AddableDict",
    "AsyncCallbackHandler",
    "BaseCallbackHandler",
    "ConfigurableField",
    "ConfigurableFieldMultiOption",
    "ConfigurableFieldSingleOption",
    "ConfigurableFieldSpec",
    "ContextThreadPoolExecutor",
    "ExponentialJitterParams",
    "OutputRejectedError",
    "RateLimit",
    "RouterInput",
    "RouterRunnable",
    "Run",
    "Runnable",
    "RunnableAssign",
    "RunnableBinding",
    "RunnableBranch",
    "RunnableConfig",
    "RunnableEach",
    "RunnableGenerator",
    "RunnableLambda",
    "RunnableMap",
    "RunnableParallel",
    "RunnablePassthrough",
    "RunnablePick",
    "RunnableRetry",
    "RunnableSequence",
    "RunnableSerializable",
    "RunnableWithFallbacks",
    "StreamEvent",
    "aadd",
    "add",
    "adispatch_custom_event",
    "chain",
    "coerce_to_runnable",
    "dispatch_custom_event",
    "ensure_config",
    "get_config_list",
    "merge_configs",
    "patch_config",
    "run_in_executor",
]

# LangChain's `|` raises without trying our `__ror__`, unless it takes us for one of its own.
when_imported("langchain_core.runnables.base", lambda module: module.Runnable.register(Runnable))

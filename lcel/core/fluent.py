"""The one back edge: the layers further down that the methods of a step reach.

`a | b` must give a class that derives from `Runnable`, so this circle is in LCEL's API itself.
Each module is imported when a method first asks for it.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcel import describe as describe
    from lcel import observe as observe
    from lcel.combinators import binding as binding
    from lcel.combinators import configurable as configurable
    from lcel.combinators import each as each
    from lcel.combinators import function as function
    from lcel.combinators import generator as generator
    from lcel.combinators import parallel as parallel
    from lcel.combinators import rate_limit as rate_limit
    from lcel.combinators import recovery as recovery
    from lcel.combinators import remote as remote
    from lcel.combinators import results as results
    from lcel.combinators import rows as rows
    from lcel.combinators import sequence as sequence
    from lcel.combinators import timeout as timeout
    from lcel.core.serializable import RunnableSerializable as RunnableSerializable
else:

    def __getattr__(name):
        path = f"lcel.{name}" if name in ("describe", "observe") else f"lcel.combinators.{name}"
        if name.startswith("_") or find_spec(path) is None:
            raise AttributeError(name)
        globals()[name] = module = import_module(path)
        return module

"""All that it takes to write a combinator as capable as lcel's own. See docs/extending.md."""

from lcel.base.config import Scope
from lcel.concurrency.effects import Sleep, blocking
from lcel.concurrency.outcomes import Outcome, unwrap
from lcel.core.aliases import Input, Output
from lcel.core.combinator import Combinator, Layer
from lcel.core.compiled import operations
from lcel.runtime.guards import guarded, start_thread
from lcel.runtime.operations import Keywords, Operations
from lcel.runtime.plans import Attempt, Evaluate, Planning, planned
from lcel.runtime.redirects import redirected

__all__ = [
    "Attempt",
    "Combinator",
    "Evaluate",
    "Input",
    "Keywords",
    "Layer",
    "Operations",
    "Outcome",
    "Output",
    "Planning",
    "Scope",
    "Sleep",
    "blocking",
    "guarded",
    "operations",
    "planned",
    "redirected",
    "start_thread",
    "unwrap",
]

"""The part of `Runnable` that shows what a step does while it runs."""

from __future__ import annotations

from typing import Generic

from lcel.composable import Input, Output


class Observable(Generic[Input, Output]):
    """Listeners, events and logs. The work is done in `lcel.observe`."""

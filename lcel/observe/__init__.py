"""Consumers of the run tree: listeners, events, logs, traces and progress.

The modules that need an extra, `otel`, `progress` and `tree`, are imported by name.
"""

from lcel.observe import events as events
from lcel.observe import listeners as listeners
from lcel.observe import log as log
from lcel.observe import run as run
from lcel.observe import schema as schema
from lcel.observe import streamer as streamer
from lcel.observe.log import RunLog, RunLogPatch
from lcel.observe.schema import ChunkEvent, CustomEvent, EndEvent, ErrorEvent, StartEvent

__all__ = [
    "ChunkEvent",
    "CustomEvent",
    "EndEvent",
    "ErrorEvent",
    "RunLog",
    "RunLogPatch",
    "StartEvent",
]

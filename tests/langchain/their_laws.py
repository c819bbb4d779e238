"""Run the laws on langchain-core: `python -m tests.langchain.their_laws [LAW ...]`.

It points the laws' modules at their classes for good, so it must have a process of its own.
"""

import gc
import logging
import os
import sys
import warnings
from types import SimpleNamespace

from langchain_core import runnables as theirs
from langchain_core.runnables import config, utils

import lcel
from lcel.laws import LAWS, LawBroken, probe, reference, steps
from tests.langchain import twin

#: These are about what they do not have: results, limits, flat tuples, graphs, cleanup,
#: and handlers whose plain methods return coroutines.
OURS_ONLY = (
    *("unwrap", "success_is_identity", "and_then", "failure_passes", "recover_handles"),
    *("unreached_limits", "own_batch", "copies_are_alike"),
    *("snapshots_replace", "configuring_is_rebuilding", "runs_have_their_own_ids"),
    *("options_are", "picks_of_snapshots", "waits_grow", "next_attempt", "handlers_may_tap"),
    *("chunks_are_not_held_back", "values_are_opaque", "generators_keep", "inputs_may_have"),
    *("one_input_is_no_batch", "all_handlers_hear"),
)
EXAMPLES = int(os.environ.get("LCEL_EXAMPLES", 100))
OUR_MODULES = ("building", "errors", "executors", "faults", "graphs", "limits", "outside")
originals = {}


class Flaky(theirs.Runnable):
    __init__, invoke = steps.Flaky.__init__, steps.Flaky.invoke


def converted(value):
    if isinstance(value, list):
        return [*map(converted, value)]
    if not isinstance(value, lcel.Runnable):
        return value
    step = twin.twin(value)
    originals[id(step)] = value, step
    return step


def as_written(value):
    if isinstance(value, list):
        return [*map(as_written, value)]
    return originals.get(id(value), [value])[0]


def point_at_theirs(module):
    for name, value in vars(module).copy().items():
        for home in (theirs, config, utils) if name in lcel.__all__ else ():
            setattr(module, name, getattr(home, name, getattr(module, name)))
        if isinstance(value, lcel.Runnable):
            setattr(module, name, twin.twin(value))
    if hasattr(module, "steps"):
        module.steps = SimpleNamespace(**vars(steps) | {"Flaky": Flaky, "Bulk": twin.Append})
    if hasattr(module, "reference"):
        meanings = {
            "invoke": lambda step, *rest: reference.invoke(as_written(step), *rest),
            "stream": lambda step, *rest: reference.stream(as_written(step), *rest),
        }
        module.reference = SimpleNamespace(**vars(reference) | meanings)


def main():
    gc.disable()  # Collecting a stream that they have left open can block for ever.
    logging.disable()
    warnings.simplefilter("ignore")
    probe.PATIENCE = 1
    laws = [
        law
        for law in map(LAWS.get, sys.argv[1:] or LAWS)
        if not law.holds.__module__.endswith(OUR_MODULES)
        and not any(n in law.name for n in OURS_ONLY)
    ]
    for module in {law.holds.__module__ for law in laws}:
        point_at_theirs(sys.modules[module])
    for law in laws:
        try:
            given = {name: each.map(converted) for name, each in law.given.items()}
            law.check(examples=EXAMPLES, **given)
        except LawBroken as broken:
            case = {name: as_written(value) for name, value in broken.case.items()}
            print(f"BROKEN {law.name}\n    {case}\n    {broken.__cause__!r}", flush=True)
        else:
            print(f"holds  {law.name}", flush=True)


if __name__ == "__main__":
    main()

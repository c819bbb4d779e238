"""Each library's names in one namespace, so that one program can run on both."""

from types import SimpleNamespace

from langchain_core import callbacks, messages, output_parsers, prompts, runnables
from langchain_core.runnables import config
from langgraph import graph, types
from langgraph.checkpoint import memory, sqlite

import lcel
import lcel.graph
import lcel.llm


def _library(home, *others):
    modules = (*others, home)
    names = {name: getattr(m, name) for m in modules for name in getattr(m, "__all__", dir(m))}
    return SimpleNamespace(**names, home=home.__name__)


OURS = _library(lcel, lcel.llm, lcel.graph)
THEIRS = _library(
    runnables, config, callbacks, messages, prompts, output_parsers, graph, types, memory, sqlite
)

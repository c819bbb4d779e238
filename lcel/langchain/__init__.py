"""All that lcel knows about LangChain. It is loaded when LangChain is, and never before."""

from importlib import import_module

from lcel.langchain import runnables
from lcel.runtime.imports import when_imported

runnables.connect()
when_imported("lcel.llm", lambda: import_module("lcel.langchain.llm").connect())

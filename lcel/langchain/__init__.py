"""All that lcel knows about LangChain. It is loaded when LangChain is, and never before."""

from importlib import import_module

from lcel.base.imports import when_imported
from lcel.langchain import runnables

runnables.connect()
when_imported("lcel.llm", lambda: import_module("lcel.langchain.llm").connect())

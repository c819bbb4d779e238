"""All that lcel knows about LangChain. It is loaded when LangChain is, and never before."""

from lcel.langchain import runnables

runnables.connect()

"""langchain-core's classes under one name, so that a case can be checked with them instead."""

# ruff: noqa: F403
from langchain_core.chat_history import *
from langchain_core.messages import *
from langchain_core.output_parsers import *
from langchain_core.prompt_values import PromptValue as PromptValue
from langchain_core.prompts import *
from langchain_core.runnables import *
from langchain_core.tools import tool as tool
from langgraph.checkpoint.memory import InMemorySaver as InMemorySaver
from langgraph.config import *
from langgraph.errors import *
from langgraph.graph import *
from langgraph.runtime import *
from langgraph.store.memory import InMemoryStore as InMemoryStore
from langgraph.types import *

"""How the plugin recognises a class or a function: by where it is defined.

lcel's classes have LangChain's names, so one name stands for the class in either library.
"""

import re

from mypy.nodes import TypeInfo
from mypy.types import Instance, Type, get_proper_type

LIBRARIES = (
    *("lcel", "langchain", "langchain_core", "langgraph"),
    *("langchain_mcp_adapters", "langchain_text_splitters"),
)
CONFIGS = ("lcel.base.config.RunnableConfig", "langchain_core.runnables.config.RunnableConfig")
RUNNABLES = ("lcel.core.runnable.Runnable", "langchain_core.runnables.base.Runnable")
MESSAGES = ("lcel.llm.messages.BaseMessage", "langchain_core.messages.base.BaseMessage")
TOOL_MESSAGES = ("lcel.llm.messages.ToolMessage", "langchain_core.messages.tool.ToolMessage")
START = "__start__"
END = "__end__"
#: In a name or a text, it stands for a part that is computed.
GAP = "\0"
#: The methods that run a step, that fill in a prompt, and that add to a graph.
RUNNING = (
    *("invoke", "ainvoke", "stream", "astream", "astream_events", "astream_log"),
    *("transform", "atransform", "batch", "abatch", "batch_as_completed", "abatch_as_completed"),
)
FORMATTING: tuple[str, ...] = ("format", "format_messages", "format_prompt")
FORMATTING += tuple(f"a{name}" for name in FORMATTING)
BUILDING = (
    *("add_node", "add_sequence", "add_edge", "add_conditional_edges"),
    *("set_entry_point", "set_conditional_entry_point", "set_finish_point"),
)
THREADS: tuple[str, ...] = ("get_state", "get_state_history", "update_state")
THREADS += tuple(f"a{name}" for name in THREADS)
OF_CHAT_MODELS = ("bind_tools", "with_structured_output")
FOLLOWED_METHODS = {*RUNNING, *FORMATTING, *BUILDING, *THREADS, "compile", "partial", "pipe"}
FOLLOWED_METHODS |= {*OF_CHAT_MODELS}
#: The functions that make a compiled graph in one call, and where they are defined.
AGENT_MAKERS = {
    "create_agent": "langchain.agents.factory",
    "create_react_agent": "langgraph.prebuilt",
}


def is_installed(path: str) -> bool:
    """Whether a file is among an environment's packages, and so is none of the project's."""
    folders = re.split(r"[/\\]", path)
    return "site-packages" in folders or "dist-packages" in folders


def library_name(fullname: str) -> str | None:
    """The last part of a full name, if one of the libraries defines it.

    >>> library_name("langchain_core.runnables.base.RunnableLambda")
    'RunnableLambda'
    >>> library_name("app.RunnableLambda")
    """
    package, dot, _ = fullname.partition(".")
    return fullname.rpartition(".")[2] if dot and package in LIBRARIES else None


def library_base(info: TypeInfo, name: str) -> TypeInfo | None:
    """The library's class of this name among `info` and its bases."""
    for base in info.mro:
        if base.name == name and library_name(base.fullname):
            return base
    return None


def library_instance(value: object, name: str) -> Instance | None:
    """`value`, if it is an instance of the library's class of this name."""
    held = get_proper_type(value) if isinstance(value, Type) else None
    return held if isinstance(held, Instance) and library_base(held.type, name) else None


def is_library_class(info: TypeInfo) -> bool:
    """Whether one of the libraries defines the class, or a base of it."""
    return any(library_name(base.fullname) for base in info.mro)


def is_library_method(info: TypeInfo, name: str) -> bool:
    """Whether the class has the method as a library wrote it, and not a user's override."""
    definer = info.get_containing_type_info(name)
    return definer is not None and library_name(definer.fullname) is not None


def is_ours(info: TypeInfo) -> bool:
    """Whether the class descends from one of lcel's."""
    return any(base.fullname.startswith("lcel.") for base in info.mro)

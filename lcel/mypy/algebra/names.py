"""How the plugin recognises a class.

lcel's classes have LangChain's names, so one name stands for the class in either library.
"""

from mypy.nodes import TypeInfo
from mypy.types import Instance, Type, get_proper_type

LIBRARIES = ("lcel", "langchain_core", "langgraph")
CONFIGS = ("lcel.base.config.RunnableConfig", "langchain_core.runnables.config.RunnableConfig")
RUNNABLES = ("lcel.core.runnable.Runnable", "langchain_core.runnables.base.Runnable")
TOOL_MESSAGES = ("lcel.llm.messages.ToolMessage", "langchain_core.messages.tool.ToolMessage")
#: The methods that run a step, that fill in a prompt, and that add to a graph.
RUNNING = (
    *("invoke", "ainvoke", "stream", "astream", "astream_events", "astream_log"),
    *("transform", "atransform", "batch", "abatch", "batch_as_completed", "abatch_as_completed"),
)
FORMATTING = ("format", "format_messages", "format_prompt")
BUILDING = (
    *("add_node", "add_sequence", "add_edge", "add_conditional_edges"),
    *("set_entry_point", "set_conditional_entry_point", "set_finish_point"),
)
THREADS: tuple[str, ...] = ("get_state", "get_state_history", "update_state")
THREADS += tuple(f"a{name}" for name in THREADS)
FOLLOWED_METHODS = {*RUNNING, *FORMATTING, *BUILDING, *THREADS, "compile", "partial", "pipe"}


def library_name(fullname: str) -> str | None:
    """The last part of a full name, if one of the libraries defines it.

    >>> library_name("langchain_core.runnables.base.RunnableLambda")
    'RunnableLambda'
    >>> library_name("app.RunnableLambda")
    """
    return fullname.rpartition(".")[2] if fullname.partition(".")[0] in LIBRARIES else None


def library_base(info: TypeInfo, name: str) -> TypeInfo | None:
    """The library's class of this name among `info` and its bases."""
    return next((base for base in info.mro if library_name(base.fullname) == name), None)


def library_instance(value: Type, name: str) -> Instance | None:
    """`value`, if it is an instance of the library's class of this name."""
    value = get_proper_type(value)
    return value if isinstance(value, Instance) and library_base(value.type, name) else None


def is_library_method(info: TypeInfo, name: str) -> bool:
    """Whether the class has the method as a library wrote it, and not a user's override."""
    definer = info.get_containing_type_info(name)
    return definer is not None and library_name(definer.fullname) is not None


def is_ours(info: TypeInfo) -> bool:
    """Whether the class descends from one of lcel's."""
    return any(base.fullname.startswith("lcel.") for base in info.mro)

"""Code that is written for LangChain 0, and is read beside LangChain 1, as in a fresh clone."""

from mypy import nodes

from lcel.mypy.syntax.bindings import Bindings

PRESENT_MODULES = ("agents", "chat_models", "embeddings", "messages", "rate_limiters", "tools")
#: What LangChain 1 took from its models, retrievers and tools.
FORMER_METHODS = ("__call__", "predict", "predict_messages", "get_relevant_documents")


def is_for_an_older_version(home: Bindings, method: str) -> bool:
    """Whether the method is gone from LangChain 1, and so is something that the module imports."""
    if method.removeprefix("a") not in FORMER_METHODS:
        return False
    for statement in home.statements:
        if isinstance(statement, nodes.ImportFrom) and statement.id.startswith("langchain."):
            _, module, *_ = statement.id.split(".")
            if module not in PRESENT_MODULES:
                return True
    return False

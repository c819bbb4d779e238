"""A step is one of two, by a flag that is read once."""

from lcel import Runnable, RunnableLambda, RunnablePassthrough


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


def build(numeric: bool) -> Runnable[str, str]:
    read = RunnableLambda(int) if numeric else RunnableLambda(words)
    show = RunnableLambda(stars) if numeric else RunnableLambda(" ".join)
    return RunnableLambda(shout) | read | show


def inline(numeric: bool) -> Runnable[str, str]:
    return RunnableLambda(shout) | (int if numeric else words) | (stars if numeric else " ".join)


def maybe(extra: Runnable[str, str] | None) -> Runnable[str, str]:
    return RunnableLambda(shout) | (extra if extra is not None else RunnablePassthrough()) | (extra or shout)


print(build(True).invoke("2"), inline(False).invoke("a"), maybe(None).invoke("a"))

"""A tool takes a row of its arguments, a tool call or a text."""

from lcel import RunnableConfig, RunnableLambda, RunnableParallel, RunnablePassthrough
from lcel.llm import AIMessage, tool


@tool
def repeat(word: str, times: int, settings: RunnableConfig, glue: str = " ") -> str:
    """Repeat a word."""
    return glue.join([word] * times)


@tool
def shout(word: str) -> str:
    """Shout a word."""
    return word.upper()


def first(text: str) -> str:
    return text.split()[0]


reply = AIMessage("", tool_calls=[{"name": "shout", "args": {"word": "a"}, "id": "1"}])
assert shout.invoke(reply.tool_calls[0]).content == (RunnableLambda(first) | shout).invoke("a b")
assert (RunnablePassthrough.assign(times=lambda _: "1") | repeat).invoke({"word": "a"}) == "a"
for each in [repeat, shout]:
    each.invoke({"word": "a", "times": 1})
echo = RunnableParallel(word=first, times=lambda text: len(text)) | repeat
assert echo.invoke("a b") == "a a a"

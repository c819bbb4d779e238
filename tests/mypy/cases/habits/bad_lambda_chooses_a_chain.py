"""A lambda returns one of several chains, which then gets the same row."""

from lcel import RunnableLambda, RunnableParallel, RunnablePassthrough
from lcel.llm import PromptTemplate


def topic(text: str) -> str:
    return text.split()[0]


def size(text: str) -> int | None:
    return len(text) or None


def double(n: int) -> int:
    return 2 * n


money = PromptTemplate.from_template("As an accountant on {topic}: {question}")
other = PromptTemplate.from_template("As a friend on {topic}: {question}")
noted = PromptTemplate.from_template("With {notes}: {question}")
doubled, blank = RunnableLambda(double), RunnableLambda(lambda _: 0)
facts = RunnableParallel(topic=topic, question=RunnablePassthrough())

assert (facts | (lambda row: noted if "notes" in row else other)).invoke("tax due")
assert (RunnableLambda(size) | (lambda n: doubled if n else blank)).invoke("ab") == 4
assert RunnableLambda(lambda row: noted if row["long"] else other).invoke(
    {"long": False, "topic": "a", "question": "b"}
)
desk = facts | RunnableLambda(lambda row: money if row["topic"] == "tax" else noted)  # E
assert desk.invoke("rain today").to_string()

"""pick and RunnablePick leave out what is not there."""

from lcel import RunnableAssign, RunnableLambda, RunnableParallel, RunnablePick, RunnableSequence


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


print(RunnablePick(["a", "b"]).invoke({"a": 1}), RunnablePick("a").invoke({"a": 1}) + 1)
print(RunnableAssign(RunnableParallel(n=lambda row: row["a"] + 1)).invoke({"a": 1})["n"] + 1)
print(
    RunnableSequence(
        first=RunnableLambda(shout), middle=[RunnableLambda(words)], last=RunnableLambda(len)
    ).invoke("a")
    + 1
)

"""The list in the unwrapped row is used as text."""

from operator import itemgetter

from lcel import RunnableLambda, RunnableParallel


def words(text: str) -> list[str]:
    return text.split()


step = RunnableParallel(parts=itemgetter("text") | RunnableLambda(words)).as_result(KeyError).unwrap_result()
print(step.invoke({"text": "a b"})["parts"].upper())  # E
print(RunnableLambda(itemgetter("text")).as_result(KeyError).invoke({"body": "a"}))

"""The merged step is read by a key that neither part has."""

from operator import itemgetter

from lcel import RunnableLambda, RunnableMap, RunnableParallel


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


common = {"loud": shout}
merged = (  # E
    RunnableLambda(shout) | {**common, "parts": words} | (lambda row: row["quiet"] + row["parts"][0])  # E
)  # E
united = RunnableLambda(shout) | (common | {"quiet": shout}) | itemgetter("quiet")
keyed = RunnableParallel(**common, parts=words) | itemgetter("loud")
built = RunnableLambda(shout) | {name: shout for name in "ab"} | itemgetter("a")
print(
    merged.invoke("a"),
    united.invoke("a"),
    keyed.invoke("a"),
    built.invoke("a"),
    RunnableMap(common).invoke("a")["loud"],
)

"""Results with different keys share lists, dicts and variables."""

from typing import Any

from lcel import RunnableParallel


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


loud = RunnableParallel(loud=shout)
split = RunnableParallel(parts=words)
results = [loud.invoke("a"), split.invoke("a")]
print(results[0]["loud"], results[1]["parts"])
steps = {"loud": loud, "split": split}
print(steps["split"].invoke("a")["parts"])
for step in (loud, split):
    print(step.invoke("a"))
more = [RunnableParallel(loud=shout)]
more.append(split)


def run(flag: bool) -> dict[str, Any]:
    if flag:
        result = loud.invoke("a")
    else:
        result = split.invoke("a")
    return result


chosen = loud if run(True) else split
print(chosen.invoke("a")["loud"])
for row in loud.batch(["a"]):
    row["n"] = 1
    del row["loud"]
nested = RunnableParallel(inner=loud).invoke("a")
for key in nested["inner"]:
    print(nested["inner"][key])

"""The result is extended, iterated and read with computed keys."""

import json

from lcel import RunnableParallel


def shout(text: str) -> str:
    return text.upper()


stats = RunnableParallel(loud=shout, quiet=str.lower)
result = stats.invoke("Tea")
result["source"] = "test"
for name in ("loud", "quiet"):
    print(stats.invoke("Tea")[name].strip())
print(", ".join(stats.invoke("Tea").values()), json.dumps(result), {**stats.invoke("a"), "n": 1})
for name, text in stats.invoke("Tea").items():
    print(name, text.strip())

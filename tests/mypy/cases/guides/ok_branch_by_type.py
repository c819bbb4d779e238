"""Each arm of a branch takes the type that its condition tests for."""

from lcel import RunnableBranch

branch = RunnableBranch(
    (lambda x: isinstance(x, str), lambda x: x.upper()),
    (lambda x: isinstance(x, int), lambda x: x + 1),
    (lambda x: isinstance(x, float), lambda x: x * 2),
    lambda x: "nothing",
)
assert branch.invoke("a") == "A"
assert branch.invoke(1) == 2
assert branch.invoke(None) == "nothing"

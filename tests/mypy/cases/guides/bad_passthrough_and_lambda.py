"""The input lacks the key that the lambdas read."""

from lcel import RunnableParallel, RunnablePassthrough

step = RunnableParallel(
    passed=RunnablePassthrough(),
    extra=RunnablePassthrough.assign(triple=lambda x: x["num"] * 3),
    next=lambda x: x["num"] + 1,
)
result = step.invoke({"number": 1})  # E
assert result["extra"]["triple"] + result["next"] + result["passed"]["num"] == 6
assert result == {"passed": {"num": 1}, "extra": {"num": 1, "triple": 3}, "next": 2}

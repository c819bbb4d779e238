"""A pipeline calls itself."""

from lcel import Runnable, RunnableLambda


def smaller(n: int) -> Runnable[int, int] | int:
    return 0 if n == 0 else RunnableLambda(lambda n: n - 1) | countdown


countdown: Runnable[int, int] = RunnableLambda(smaller)
assert countdown.invoke(2) == 0

"""A condition rules out None, or picks a subclass, for its arm."""

from operator import itemgetter

from lcel import RunnableBranch, RunnableLambda, RunnableParallel, RunnablePassthrough


def stars(n: int) -> str:
    return "*" * n


class Event:
    pass


class Click(Event):
    button = 1


def read(line: str) -> Event:
    return Click() if line else Event()


def is_click(event: Event) -> bool:
    return isinstance(event, Click)


def button(click: Click) -> int:
    return click.button


def lookup(name: str) -> int | None:
    return {"one": 1}.get(name)


assert (RunnableLambda(read) | RunnableBranch((is_click, button), lambda _: 0) | stars).invoke("a") == "*"
assert (RunnableLambda(read) | RunnableBranch((is_click, lambda click: click.button), lambda _: 0)).invoke(
    "a"
) == 1
assert (
    RunnableLambda(lookup) | RunnableBranch((lambda n: n is None, lambda _: 0), RunnablePassthrough()) | stars
).invoke("one") == "*"
counted = RunnableParallel(n=lookup) | RunnableBranch(
    (lambda row: row["n"] is not None, itemgetter("n") | RunnableLambda(stars)), lambda _: ""
)
assert counted.invoke("two") == ""

"""The fallback is there for inputs that lack the key."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


model = FakeListChatModel(responses=["yes"])

name = RunnableLambda(lambda x: x["name"]).with_fallbacks([RunnableLambda(lambda _: "nobody")])
assert name.invoke({}) == "nobody"


def fail(text: str) -> str:
    raise ValueError(text)


backups = [RunnableLambda(shout) for _ in range(2)]
assert (RunnableLambda(fail).with_fallbacks(backups) | words).invoke("a") == ["A"]
assert model.with_fallbacks([FakeListChatModel(responses=["no"])]).invoke("hi").content == "yes"

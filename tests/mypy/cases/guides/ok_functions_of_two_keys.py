"""A function of two values is given a dict of both."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate

model = FakeListChatModel(responses=["yes"])


def product(pair: dict[str, str]) -> int:
    return len(pair["left"]) * len(pair["right"])


def size(text: str) -> int:
    return len(text.strip())


prompt = ChatPromptTemplate.from_template("What is {a} + {b}?")
sums = (
    {
        "a": itemgetter("foo") | RunnableLambda(size),
        "b": {"left": itemgetter("foo"), "right": itemgetter("bar")} | RunnableLambda(product),
    }
    | prompt
    | model
)
print(sums.invoke({"foo": "ab", "bar": "c"}).content)

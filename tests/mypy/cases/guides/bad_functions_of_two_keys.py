"""A number is given where text is measured."""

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
sums = (  # E
    {  # E
        "a": itemgetter("foo") | RunnableLambda(size),  # E
        "b": {"left": itemgetter("foo"), "right": itemgetter("bar")} | RunnableLambda(product),  # E
    }  # E
    | prompt  # E
    | model  # E
)  # E
print(sums.invoke({"foo": 12, "bar": "c"}).content)  # E

"""A request object goes in, and is unpacked by lambdas."""

from dataclasses import dataclass

from langchain_core.language_models import FakeListLLM

from lcel import RunnableLambda
from lcel.llm import PromptTemplate


@dataclass
class Request:
    text: str
    language: str = "French"


def unpack(request: Request) -> Request:
    return request


translate = (  # E
    RunnableLambda(unpack)  # E
    | {"text": lambda r: r.text, "language": lambda r: r.lang.title()}  # E
    | PromptTemplate.from_template("Put {text} into {language}")  # E
    | FakeListLLM(responses=["oui"])  # E
)  # E
print(translate.batch([Request("yes"), Request("no", "welsh")]))

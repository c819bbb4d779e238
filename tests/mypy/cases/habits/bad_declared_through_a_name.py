from typing import TypedDict

from lcel import Runnable
from lcel.llm import PromptTemplate


class Question(TypedDict):
    text: str


def build() -> Runnable[Question, str]:
    chain = PromptTemplate.from_template("Say {txt}") | (lambda value: value.to_string())  # E
    return chain


build().invoke({"text": "hi"})

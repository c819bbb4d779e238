"""A name is reused for the results of two chains with different schemas."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.prompts import PromptTemplate
from pydantic import BaseModel


class Grounded(BaseModel):
    grounded: bool


class Useful(BaseModel):
    useful: bool


ask = PromptTemplate.from_template("Judge {text}")
first = ask | FakeListChatModel(responses=['{"grounded": true}']) | PydanticOutputParser(pydantic_object=Grounded)
second = ask | FakeListChatModel(responses=['{"useful": true}']) | PydanticOutputParser(pydantic_object=Useful)


def grade(text: str) -> bool:
    score = first.invoke({"text": text})
    if score.grounded:
        score = second.invoke({"text": text})
        return score.useful
    return False


print(grade("Bees dance."))

"""The input is keyed by the parser's field."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel
from pydantic import BaseModel

from lcel.llm import JsonOutputParser, PromptTemplate


class Riddle(BaseModel):
    question: str


parser = JsonOutputParser(pydantic_object=Riddle)
prompt = PromptTemplate(
    template="{instructions}\n{query}",
    input_variables=["query"],
    partial_variables={"instructions": parser.get_format_instructions()},
)
riddles = prompt | FakeListChatModel(responses=['{"question": "Why?"}']) | parser | itemgetter("question")
print(riddles.invoke({"question": "One, please."}))  # E

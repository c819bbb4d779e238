"""JSON is put into a template's text with an f-string, so its braces become variables."""

import json

from langchain_core.language_models import FakeListChatModel
from langchain_core.prompts import ChatPromptTemplate


def answer(record, question):
    prompt = ChatPromptTemplate.from_messages(  # E
        [("system", f"Record: {json.dumps(record)}"), ("human", "{question}")]  # E
    )  # E
    return (prompt | FakeListChatModel(responses=["Oak"])).invoke({"question": question})  # E


print(answer({"tree": "oak"}, "Which tree?"))

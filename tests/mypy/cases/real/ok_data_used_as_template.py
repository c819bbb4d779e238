"""JSON is put into a message object with an f-string, which is no template."""

import json

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate


def answer(record, question):
    prompt = ChatPromptTemplate.from_messages(
        [SystemMessage(f"Record: {json.dumps(record)}"), ("human", "{question}")]
    )
    return (prompt | FakeListChatModel(responses=["Oak"])).invoke({"question": question})


print(answer({"tree": "oak"}, "Which tree?"))

"""Refuse before the model is called, if a check fails."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableBranch, RunnableLambda, RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


def is_rude(text: str) -> bool:
    return "fool" in text.lower()


reply = ChatPromptTemplate.from_template("{input}") | FakeListChatModel(responses=["Hi"]) | StrOutputParser()
gate = RunnablePassthrough.assign(flagged=itemgetter("input") | RunnableLambda(is_rude)) | RunnableBranch(  # E
    (lambda row: row["flag"], lambda _: "Please be polite."),  # E
    reply,  # E
)  # E
print(gate.invoke({"input": "hello"}).upper())  # E

"""A lambda returns a chain or a plain value, by what the input holds."""

from operator import itemgetter

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def joined(documents: list[Document]) -> str:
    return "\n".join(document.page_content for document in documents)


model = FakeListChatModel(responses=["yes"])

rewrite = (
    ChatPromptTemplate.from_messages(
        [("system", "Stand alone."), ("placeholder", "{history}"), ("human", "{question}")]
    )
    | model
    | StrOutputParser()
)
answer = ChatPromptTemplate.from_messages([("system", "{context}"), ("human", "{question}")])
full = (
    RunnablePassthrough.assign(question=lambda x: rewrite if x.get("history") else x["question"]).assign(
        context=itemgetter("question") | Shelf() | joined
    )
    | answer
    | model
    | StrOutputParser()
)
print(full.invoke({"question": "And then?", "history": [("human", "Tea?"), ("ai", "Yes")]}))
print(full.invoke({"question": "Tea?"}))

"""The documents are joined once too often."""

from typing import Any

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

answer = (  # E
    RunnablePassthrough.assign(context=lambda x: joined(x["context"]))  # E
    | ChatPromptTemplate.from_template("{context} {input}")  # E
    | model  # E
    | StrOutputParser()  # E
)  # E
rag = RunnablePassthrough.assign(context=(lambda x: x["input"]) | Shelf() | joined).assign(  # E
    answer=answer  # E
)  # E
whole: dict[str, Any] = {}
for chunk in rag.stream({"input": "owls"}):
    for key in chunk:
        whole[key] = whole[key] + chunk[key] if key in whole else chunk[key]
    if text := chunk.get("answer"):
        print(text)
print(rag.pick("answer").invoke({"input": "owls"}).upper())  # E

"""Keep the documents beside the answer, and list their sources."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import RunnableParallel, RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def cite(row: dict[str, Any]) -> str:
    return " ".join(f"[{n}] {doc.page_content}" for n, doc in enumerate(row["docs"]))


answer = ChatPromptTemplate.from_template("{context} {question}") | FakeListChatModel(responses=["[0]"]) | StrOutputParser()
pipeline = (
    RunnableParallel(question=RunnablePassthrough(), docs=Shelf())
    .assign(context=cite)
    .assign(answer=answer)
    .pick(["answer", "docs"])
)
result = pipeline.invoke("owls")
print(result["answer"].strip(), [doc.metadata["source"] for doc in result["docs"]])

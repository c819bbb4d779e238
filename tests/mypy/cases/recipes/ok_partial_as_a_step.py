"""Steps that are partials, one of them in a dict step."""

from functools import partial

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from lcel import RunnableLambda, RunnablePassthrough


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def clip(text: str, limit: int) -> str:
    return text.strip()[:limit]


def top(documents: list[Document], *, k: int) -> list[Document]:
    return sorted(documents, key=lambda each: each.page_content)[:k]


pipeline = RunnableLambda(partial(clip, limit=20)) | {
    "documents": Shelf() | RunnableLambda(partial(top, k=2)),
    "question": RunnablePassthrough(),
}
print(len(pipeline.invoke(" owls ")["documents"]))

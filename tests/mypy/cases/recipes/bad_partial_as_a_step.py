"""Steps that are partials, one of them in a dict step."""

from functools import partial

from langchain_core.documents import Document

from lcel import RunnableLambda, RunnablePassthrough


def clip(text: str, limit: int) -> str:
    return text.strip()[:limit]


def top(documents: list[Document], *, k: int) -> list[Document]:
    return sorted(documents, key=lambda each: each.page_content)[:k]


pipeline = RunnableLambda(partial(clip, limit=20)) | {  # E
    "documents": RunnableLambda(partial(top, k=2)),  # E
    "question": RunnablePassthrough(),  # E
}  # E
print(len(pipeline.invoke(" owls ")["documents"]))

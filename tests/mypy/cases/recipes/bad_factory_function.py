"""A function builds the chain from a model and a retriever."""

from collections.abc import Sequence

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import Runnable, RunnableParallel, RunnablePassthrough
from lcel.llm import ChatPromptTemplate


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def format_docs(docs: Sequence[Document]) -> str:
    return "\n".join(doc.page_content for doc in docs)


def build(llm: BaseChatModel, retriever: BaseRetriever) -> Runnable[str, str]:
    prompt = ChatPromptTemplate.from_template("{context} {question}")
    inputs = RunnableParallel(context=retriever | format_docs, question=RunnablePassthrough())
    return inputs | prompt | llm  # E


print(build(FakeListChatModel(responses=["yes"]), Shelf()).invoke("why?").upper())

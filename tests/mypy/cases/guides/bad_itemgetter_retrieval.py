"""The caller leaves out the language."""

from operator import itemgetter

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def joined(documents: list[Document]) -> str:
    return "\n".join(document.page_content for document in documents)


model = FakeListChatModel(responses=["yes"])

template = """Use only this:
{context}
Question: {question}
Reply in {language}."""
prompt = ChatPromptTemplate.from_template(template)
rag = (
    {
        "context": itemgetter("question") | Shelf() | joined,
        "question": itemgetter("question"),
        "language": itemgetter("language"),
    }
    | prompt
    | model
    | StrOutputParser()
)
print(rag.invoke({"question": "Where?"}))  # E

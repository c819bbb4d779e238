"""The lists of documents are not flattened."""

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


def unique(found: list[list[Document]]) -> list[Document]:
    return list({document.page_content: document for group in found for document in group}.values())


queries = (
    ChatPromptTemplate.from_template("Reword {question}")
    | model
    | StrOutputParser()
    | (lambda text: text.split("\n"))
)
search = queries | Shelf().map()  # E
rag = (  # E
    {"context": search | joined, "question": itemgetter("question")}  # E
    | ChatPromptTemplate.from_template("{context} {question}")  # E
    | model  # E
)  # E
print(rag.invoke({"question": "owls"}).content)

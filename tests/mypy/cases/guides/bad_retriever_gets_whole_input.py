"""The retriever is handed the whole input dict."""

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
rag = (  # E
    {"context": Shelf() | joined, "question": itemgetter("question"), "language": itemgetter("language")}  # E
    | prompt  # E
    | model  # E
    | StrOutputParser()  # E
)  # E
print(rag.invoke({"question": "Where?", "language": "Welsh"}))  # E

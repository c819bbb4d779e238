"""The dict in the variable lacks the context."""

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

setup = {"documents": Shelf() | joined, "question": RunnablePassthrough()}  # E
prompt = ChatPromptTemplate.from_template("{context} {question}")
rag = setup | prompt | model | StrOutputParser()  # E
question = "Where do owls live?"
print(rag.invoke(question))

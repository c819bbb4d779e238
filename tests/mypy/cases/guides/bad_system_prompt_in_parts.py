"""The system text has a variable that nothing fills."""

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import Runnable, RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def joined(documents: list[Document]) -> str:
    return "\n".join(document.page_content for document in documents)


model = FakeListChatModel(responses=["yes"])


def build(retriever: BaseRetriever) -> Runnable[str, str]:
    system = "You answer questions. Be {tone}." + "\n\n{context}"  # E
    messages = [("system", system), ("human", "{input}")]
    prompt = ChatPromptTemplate(messages)
    return (  # E
        {"context": retriever | joined, "input": RunnablePassthrough()} | prompt | model | StrOutputParser()  # E
    )  # E


print(build(Shelf()).invoke("owls"))

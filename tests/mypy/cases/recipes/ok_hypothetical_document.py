"""Retrieve with a made-up answer, then answer from what was found."""


from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


model = FakeListChatModel(responses=["Owls hunt at night."])
imagine = ChatPromptTemplate.from_template("Write a passage on: {question}") | model | StrOutputParser()
answer = ChatPromptTemplate.from_template("{context}\n\n{question}") | model | StrOutputParser()
rag = RunnablePassthrough.assign(context=imagine | Shelf()) | answer
print(rag.invoke({"question": "When do owls hunt?"}))

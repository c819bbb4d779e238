"""Grade each document, and keep the relevant ones."""


from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever
from pydantic import BaseModel

from lcel import chain
from lcel.llm import ChatPromptTemplate, PydanticOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


class Grade(BaseModel):
    relevant: bool


grader = (
    ChatPromptTemplate.from_template("Is {document} about {question}?")
    | FakeListChatModel(responses=['{"relevant": true}'])
    | PydanticOutputParser(pydantic_object=Grade)
)


@chain
def relevant(question: str) -> list[Document]:
    documents = Shelf().invoke(question)
    grades = grader.batch([{"document": d.page_content, "question": question} for d in documents])
    return [document for document, grade in zip(documents, grades) if grade.relevant]


print((relevant | len).invoke("owls") + 1)

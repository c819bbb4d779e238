"""The lambda reads an attribute that documents lack."""

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel.llm import PromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


model = FakeListChatModel(responses=["yes"])

each = (  # E
    {"text": lambda document: document.text}  # E
    | PromptTemplate.from_template("Shorten {text}")  # E
    | model  # E
    | StrOutputParser()  # E
)  # E
digest = (  # E
    Shelf()  # E
    | each.map()  # E
    | "\n".join  # E
    | PromptTemplate.from_template("Merge {notes}")  # E
    | model  # E
    | StrOutputParser()  # E
)  # E
print(digest.invoke("owls"))

"""Each document is summarised by a mapped chain."""

from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel.llm import PromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


model = FakeListChatModel(responses=["yes"])

each = (
    {"text": lambda document: document.page_content}
    | PromptTemplate.from_template("Shorten {text}")
    | model
    | StrOutputParser()
)
digest = (
    Shelf()
    | each.map()
    | "\n".join
    | PromptTemplate.from_template("Merge {notes}")
    | model
    | StrOutputParser()
)
print(digest.invoke("owls"))

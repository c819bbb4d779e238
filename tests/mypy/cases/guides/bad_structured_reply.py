"""The lambda reads a field that the schema lacks."""

from typing import Any

from langchain_core import runnables
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever
from pydantic import BaseModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import ChatPromptTemplate


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


class Search(BaseModel):
    query: str
    year: int


class Structured(FakeListChatModel):
    def with_structured_output(
        self, schema: Any, *, include_raw: bool = False, **kwargs: Any
    ) -> runnables.Runnable[Any, Any]:
        return RunnableLambda(lambda _: schema(query="owls", year=2020))


prompt = ChatPromptTemplate.from_messages([("system", "Make a search."), ("human", "{question}")])
analyse = (
    {"question": RunnablePassthrough()} | prompt | Structured(responses=[]).with_structured_output(Search)
)
search = analyse | (lambda found: found.text) | Shelf()  # E
print(search.invoke("Owls in 2020?")[0].page_content)

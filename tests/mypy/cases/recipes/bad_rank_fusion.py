"""Search for several queries, and fuse the rankings."""


from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM
from langchain_core.retrievers import BaseRetriever

from lcel.llm import PromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


def fuse(rankings: list[list[Document]], k: int = 60) -> list[tuple[str, float]]:
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, document in enumerate(ranking):
            scores[document.page_content] = scores.get(document.page_content, 0) + 1 / (rank + k)
    return sorted(scores.items(), key=lambda pair: -pair[1])


queries = (
    PromptTemplate.from_template("Give three queries for {question}")
    | FakeListLLM(responses=["a\nb\nc"])
    | StrOutputParser()
    | (lambda text: text.split("\n"))
)
search = queries | Shelf() | fuse  # E
print(search.invoke({"question": "owls"})[0][1] + 1)

"""The older RunnableMap spelling, with a lambda for each key."""


from langchain_core.documents import Document
from langchain_core.language_models import FakeListLLM
from langchain_core.retrievers import BaseRetriever

from lcel import RunnableMap
from lcel.llm import PromptTemplate


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


retriever = Shelf()
inputs = RunnableMap(
    {
        "context": lambda x: retriever.invoke(x["question"]),
        "question": lambda x: x["question"],
        "tone": lambda x: x.get("tone", "plain"),
    }
)
pipeline = inputs | PromptTemplate.from_template("{tone}: {context} {question}") | FakeListLLM(responses=["ok"])
print(pipeline.invoke({"query": "why?"}))  # E

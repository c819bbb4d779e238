"""A service builds its chain in a method, from attributes."""


from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


class Answerer:
    TEMPLATE = "Context: {context}\nQuestion: {question}"

    def __init__(self, llm: BaseChatModel) -> None:
        self.llm = llm
        self.retriever = Shelf()
        self.prompt = ChatPromptTemplate.from_template(self.TEMPLATE)

    @staticmethod
    def _format(docs: list[Document]) -> str:
        return "\n".join(doc.page_content for doc in docs)

    def ask(self, question: str) -> str:
        rag = (
            {"context": self.retriever | self._format, "question": RunnablePassthrough()}
            | self.prompt
            | self.llm
            | StrOutputParser()
        )
        return rag.invoke(question)


print(Answerer(FakeListChatModel(responses=["yes"])).ask("why?"))

"""Retrieve for the question and for a more general one."""


from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.retrievers import BaseRetriever

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser


class Shelf(BaseRetriever):
    def _get_relevant_documents(self, query: str, *, run_manager: object) -> list[Document]:
        return [Document(f"about {query.lower()}", metadata={"source": "shelf"})]


model = FakeListChatModel(responses=["What are birds?"])
general = ChatPromptTemplate.from_messages([("system", "Generalise."), ("user", "{question}")]) | model | StrOutputParser()
RESPONSE = """{normal_context}
{step_back_context}
Question: {question}"""
pipeline = (
    {
        "normal_context": RunnableLambda(lambda x: x["question"]) | Shelf(),
        "step_back_context": general | Shelf(),
        "question": lambda x: x["question"],
    }
    | ChatPromptTemplate.from_template(RESPONSE)
    | model
    | StrOutputParser()
)
print(pipeline.invoke({"question": "Do owls migrate?"}))

"""A retriever whose store comes from a package that is missing."""

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_unheard_of import Store

prompt = PromptTemplate.from_template("{context} {question}")


class Library:
    def __init__(self):
        self.store = Store()

    def retriever(self):
        return self.store.as_retriever()


library = Library()
retriever = library.retriever()
retriever.invoke("tides")
chain = {"context": retriever, "question": RunnablePassthrough()} | prompt
chain.invoke("Why?")
retriever | (lambda pages: pages.page_content)  # error: wrong-input

"""What stands in for a package that is missing."""

from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_unheard_of import Store

try:
    from langchain_unheard_of import ChatUnheardOf
except ImportError:

    class ChatUnheardOf:
        def invoke(self, messages):
            return messages[-1]["content"]


prompt = PromptTemplate.from_template("{context} {question}")
ChatUnheardOf().invoke(prompt.format(context="", question="Why?"))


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
chain.invoke({"question": "Why?"})  # error: wrong-input

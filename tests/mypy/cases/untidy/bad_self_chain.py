"""A chain on self lacks a key."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser

class Bot:
    def __init__(self, llm):
        self.chain = self._build(llm)
    def _build(self, llm):
        prompt = ChatPromptTemplate.from_messages([("system", "{ctx}"), ("human", "{q}")])
        return prompt | llm | StrOutputParser()
    def ask(self, q):
        return self.chain.invoke({"q": q, "context": "c"})  # E
Bot(RunnableLambda(lambda _: AIMessage("x"))).ask("a")

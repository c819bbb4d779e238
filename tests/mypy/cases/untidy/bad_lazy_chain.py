"""A lazily made chain lacks a key."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

class Bot:
    def __init__(self, llm):
        self.llm = llm
        self.chain = None
    def setup(self):
        self.chain = ChatPromptTemplate.from_template("{q} {ctx}") | self.llm
    def ask(self):
        self.setup()
        return self.chain.invoke({"q": "a"})  # E
Bot(RunnableLambda(lambda _: AIMessage("x"))).ask()

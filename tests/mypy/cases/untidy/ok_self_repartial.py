"""A method partials the prompt later."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

class Bot:
    def __init__(self, llm):
        self.prompt = ChatPromptTemplate.from_template("{q} {lang}")
        self.llm = llm
        self.setup()
    def setup(self):
        self.prompt = self.prompt.partial(lang="en")
    def ask(self, q):
        return (self.prompt | self.llm).invoke({"q": q})
Bot(RunnableLambda(lambda _: AIMessage("x"))).ask("a")

"""A subclass overrides the template."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

class Base:
    template = "{text} {style}"
    def __init__(self, llm):
        self.chain = ChatPromptTemplate.from_template(self.template) | llm
class Short(Base):
    template = "{text}"
    def run(self):
        return self.chain.invoke({"text": "a"})
Short(RunnableLambda(lambda _: AIMessage("x"))).run()

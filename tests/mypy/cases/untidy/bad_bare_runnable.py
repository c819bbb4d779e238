"""A bare Runnable and a field's default."""
from lcel import Runnable, RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate
from pydantic import BaseModel

class Cfg(BaseModel):
    template: str = "{q} {ctx}"
    def run(self, llm):
        chain: Runnable = ChatPromptTemplate.from_template(self.template) | llm
        return chain.invoke({"q": "a"})  # E
Cfg().run(RunnableLambda(lambda _: AIMessage("x")))

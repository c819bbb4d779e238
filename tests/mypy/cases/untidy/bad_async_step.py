"""An async step under invoke."""
from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import AIMessage, ChatPromptTemplate

async def fetch(q):
    return "c"
chain = {"ctx": fetch, "q": RunnablePassthrough()} | ChatPromptTemplate.from_template("{q} {ctx}") | RunnableLambda(lambda _: AIMessage("x"))
chain.invoke("a")  # E

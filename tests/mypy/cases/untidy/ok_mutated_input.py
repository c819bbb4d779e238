"""A step adds a key in place."""
from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import AIMessage, ChatPromptTemplate

def enrich(d):
    d["ctx"] = "c"
    return d
chain = RunnablePassthrough.assign(n=lambda d: 1) | enrich | ChatPromptTemplate.from_template("{q} {ctx}") | RunnableLambda(lambda _: AIMessage("x"))
chain.invoke({"q": "a"})

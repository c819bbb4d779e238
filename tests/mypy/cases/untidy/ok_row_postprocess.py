"""A result gets another key."""
from lcel import RunnableLambda, RunnableParallel
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser
from operator import itemgetter

def run(llm):
    chain = RunnableParallel(a=ChatPromptTemplate.from_template("{q}") | llm | StrOutputParser(), q=itemgetter("q"))
    out = chain.invoke({"q": "a"})
    out["source"] = "llm"
    return out["source"]
run(RunnableLambda(lambda _: AIMessage("x")))

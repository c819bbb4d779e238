"""A name is reused for two chains."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser

def main(llm):
    prompt = ChatPromptTemplate.from_template("{a}")
    chain = prompt | llm | StrOutputParser()
    x = chain.invoke({"a": 1})
    prompt = ChatPromptTemplate.from_template("{b}")
    chain = prompt | llm
    return chain.invoke({"b": x}).content
main(RunnableLambda(lambda _: AIMessage("x")))

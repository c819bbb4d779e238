"""A parsed string has no content."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser

def run(llm):
    chain = ChatPromptTemplate.from_template("{q}") | llm | StrOutputParser()
    return chain.invoke({"q": "a"}).content  # E
run(RunnableLambda(lambda _: AIMessage("x")))


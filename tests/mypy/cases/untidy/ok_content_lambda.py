"""A lambda strips a message's content."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate

(ChatPromptTemplate.from_template("{q}") | RunnableLambda(lambda _: AIMessage("x")) | (lambda m: m.content.strip())).invoke({"q": "a"})

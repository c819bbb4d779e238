"""A lambda takes a match's group."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, StrOutputParser

import re
(ChatPromptTemplate.from_template("{q}") | RunnableLambda(lambda _: AIMessage("x")) | StrOutputParser() | (lambda t: re.search("x", t).group(0))).invoke({"q": "a"})

"""A lambda copies its input and adds a key."""

from lcel import RunnableLambda
from lcel.llm import AIMessage, PromptTemplate, PromptValue, StrOutputParser


def echo(prompt: PromptValue) -> AIMessage:
    return AIMessage(content=prompt.to_string())


enrich = RunnableLambda(lambda x: {**x, "size": len(x["text"])})
pipeline = (
    enrich | PromptTemplate.from_template("{text} has {size} letters, says {who}") | echo | StrOutputParser()
)
print(pipeline.invoke({"text": "tea", "who": "Ada"}))

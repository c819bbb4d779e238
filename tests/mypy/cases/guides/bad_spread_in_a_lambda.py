"""Neither the caller nor the lambda gives one of the variables."""

from lcel import RunnableLambda
from lcel.llm import AIMessage, PromptTemplate, PromptValue, StrOutputParser


def echo(prompt: PromptValue) -> AIMessage:
    return AIMessage(content=prompt.to_string())


enrich = RunnableLambda(lambda x: {**x, "size": len(x["text"])})
pipeline = (  # E
    enrich | PromptTemplate.from_template("{text} has {size} letters, says {who}") | echo | StrOutputParser()  # E
)  # E
print(pipeline.invoke({"text": "tea"}))  # E

"""Run the tool calls that a model asks for."""



from lcel.llm import AIMessage, ChatPromptTemplate, PromptValue, tool


@tool
def multiply(a: int, b: int) -> int:
    """Multiply."""
    return a * b


def model(prompt: PromptValue) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": "multiply", "args": {"a": 2, "b": 3}, "id": "1"}])


prompt = ChatPromptTemplate.from_template("{input}")
pipeline = prompt | model | (lambda reply: reply.tool_calls[0]["args"]) | multiply
print(pipeline.invoke({"input": "two times three"}))

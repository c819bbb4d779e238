"""A model's JSON picks a tool, whose arguments are read from it."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnablePassthrough
from lcel.llm import ChatPromptTemplate, JsonOutputParser, tool


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


model = FakeListChatModel(responses=['{"name": "multiply", "arguments": {"a": 2, "b": 3}}'])
prompt = ChatPromptTemplate.from_messages([("system", "Tools: {tools}"), ("user", "{input}")]).partial(
    tools=multiply.name
)
calculator = (
    prompt
    | model
    | JsonOutputParser()
    | RunnablePassthrough.assign(output=itemgetter("arguments") | multiply)
)
assert calculator.invoke({"input": "2 by 3"})["output"] == 6

"""An input need only suit the arm that it takes."""

from lcel import RunnableBranch, RunnableLambda
from lcel.llm import AIMessage, PromptTemplate, PromptValue


def echo(prompt: PromptValue) -> AIMessage:
    return AIMessage(content=prompt.to_string())


refund = PromptTemplate.from_template("Refund {order} for {name}")
greet = PromptTemplate.from_template("Greet {name} in {language}")
desk = RunnableBranch((lambda x: x["kind"] == "refund", refund), greet) | echo
desk.invoke({"kind": "refund", "order": 1, "name": "Ada"})
desk.invoke({"kind": "other", "name": "Ada", "language": "Welsh"})
either = RunnableLambda(lambda x: x["a"] if x["use"] == "a" else x["b"])
assert either.invoke({"use": "a", "a": 1}) == 1

"""Prompts with different variables are kept in a dict."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import PromptTemplate

model = FakeListChatModel(responses=["yes"])

prompts = {"short": PromptTemplate.from_template("Shorten {text}")}
prompts["compare"] = PromptTemplate.from_template("Compare {one} and {other}")
print((prompts["compare"] | model).invoke({"one": "a", "other": "b"}))
for name, prompt in prompts.items():
    print(name, (prompt | model).invoke({"text": "a", "one": "a", "other": "b"}))
chosen = prompts.get("compare")
assert chosen is not None
print(chosen.invoke({"one": "a", "other": "b"}))

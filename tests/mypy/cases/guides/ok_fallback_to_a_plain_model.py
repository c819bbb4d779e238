"""A chat chain falls back on a chain with another prompt and model."""

from langchain_core.language_models import FakeListLLM

from lcel.llm import AIMessage, ChatPromptTemplate, PromptTemplate, PromptValue, StrOutputParser


def busy(prompt: PromptValue) -> AIMessage:
    raise TimeoutError


chat = (
    ChatPromptTemplate.from_messages([("system", "Be kind."), ("human", "Why did the {animal} cross?")])
    | busy
    | StrOutputParser()
)
plain = PromptTemplate.from_template("Why did the {animal} cross?") | FakeListLLM(responses=["To see."])
safe = chat.with_fallbacks([plain])
print(safe.invoke({"animal": "hen"}).upper())

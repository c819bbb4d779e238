"""The fallback's prompt has another variable."""

from langchain_core.language_models import FakeListLLM

from lcel.llm import AIMessage, ChatPromptTemplate, PromptTemplate, PromptValue, StrOutputParser


def busy(prompt: PromptValue) -> AIMessage:
    raise TimeoutError


chat = (
    ChatPromptTemplate.from_messages([("system", "Be kind."), ("human", "Why did the {animal} cross?")])
    | busy
    | StrOutputParser()
)
plain = PromptTemplate.from_template("Why did the {beast} cross?") | FakeListLLM(responses=["To see."])  # E
safe = chat.with_fallbacks([plain])  # E
print(safe.invoke({"animal": "hen"}).upper())  # E

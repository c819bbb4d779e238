"""The later template has a variable that the function does not give."""

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda
from lcel.llm import ChatPromptTemplate, StrOutputParser

model = FakeListChatModel(responses=["yes"])


def ask(thing: str) -> str:
    return (PROMPT | model | StrOutputParser() | later).invoke({"thing": thing, "mood": "dry"})  # E


TEXT = "Describe {thing}, {tone}"
PROMPT = ChatPromptTemplate.from_template(TEXT)
later = RunnableLambda(lambda text: text.title())
print(ask("tea"))

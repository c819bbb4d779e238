"""Messages are trimmed by a function before they reach the model."""

from collections.abc import Sequence
from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import (
    AIMessage,
    BaseMessage,
    ChatPromptTemplate,
    HumanMessage,
    MessagesPlaceholder,
    SystemMessage,
)

model = FakeListChatModel(responses=["yes"])


def last_two(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    return list(messages[-2:])


prompt = ChatPromptTemplate.from_messages([("system", "Speak {language}."), MessagesPlaceholder("messages")])
chat = RunnablePassthrough.assign(messages=itemgetter("messages") | RunnableLambda(last_two)) | prompt | model
print(
    chat.invoke(
        {"messages": [SystemMessage("a"), HumanMessage("b"), AIMessage("c")], "language": "Welsh"}
    ).content
)

"""One message is given in place of the list."""

from collections.abc import Sequence
from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import BaseMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder

model = FakeListChatModel(responses=["yes"])


def last_two(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    return list(messages[-2:])


prompt = ChatPromptTemplate.from_messages([("system", "Speak {language}."), MessagesPlaceholder("messages")])
chat = (  # E
    RunnablePassthrough.assign(messages=itemgetter("messages") | RunnableLambda(last_two)) | prompt | model  # E
)  # E
print(chat.invoke({"messages": HumanMessage("b"), "language": "Welsh"}).content)  # E

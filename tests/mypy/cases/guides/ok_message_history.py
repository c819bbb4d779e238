"""The history wrapper fills the placeholder."""

from langchain_core.language_models import FakeListChatModel

from lcel.llm import (
    ChatPromptTemplate,
    InMemoryChatMessageHistory,
    MessagesPlaceholder,
    RunnableWithMessageHistory,
)

model = FakeListChatModel(responses=["yes"])

store: dict[str, InMemoryChatMessageHistory] = {}


def history_of(session_id: str) -> InMemoryChatMessageHistory:
    return store.setdefault(session_id, InMemoryChatMessageHistory())


prompt = ChatPromptTemplate.from_messages(
    [("system", "You know {skill}."), MessagesPlaceholder(variable_name="history"), ("human", "{input}")]
)
chat = RunnableWithMessageHistory(
    prompt | model, history_of, input_messages_key="input", history_messages_key="history"
)
chat.invoke({"skill": "maths", "input": "Hi"}, config={"configurable": {"session_id": "a"}})

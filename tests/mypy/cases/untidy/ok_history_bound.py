"""The session is bound by with_config."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, MessagesPlaceholder, RunnableWithMessageHistory, InMemoryChatMessageHistory

store = {}
def hist(session_id):
    return store.setdefault(session_id, InMemoryChatMessageHistory())
p = ChatPromptTemplate.from_messages([MessagesPlaceholder("history"), ("human", "{q}")])
bot = RunnableWithMessageHistory(p | RunnableLambda(lambda _: AIMessage("x")), hist, input_messages_key="q", history_messages_key="history")
bot = bot.with_config(configurable={"session_id": "1"})
bot.invoke({"q": "a"})

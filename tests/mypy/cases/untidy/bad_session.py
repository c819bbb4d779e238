"""No session id."""
from lcel import RunnableLambda
from lcel.llm import AIMessage, ChatPromptTemplate, MessagesPlaceholder, RunnableWithMessageHistory, InMemoryChatMessageHistory

def main():
    p = ChatPromptTemplate.from_messages([MessagesPlaceholder("history"), ("human", "{q}")])
    bot = RunnableWithMessageHistory(p | RunnableLambda(lambda _: AIMessage("x")), lambda s: InMemoryChatMessageHistory(), input_messages_key="q", history_messages_key="history")
    bot.invoke({"q": "a"}, config={"configurable": {"thread_id": "1"}})  # E
if __name__ == "__main__":
    main()

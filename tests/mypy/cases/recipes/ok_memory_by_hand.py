"""Load the history with assign, and append to it after the call."""

from operator import itemgetter

from langchain_core.language_models import FakeListChatModel

from lcel import RunnableLambda, RunnablePassthrough
from lcel.llm import AIMessage, BaseMessage, ChatPromptTemplate, HumanMessage, MessagesPlaceholder, StrOutputParser, SystemMessage

history: list[BaseMessage] = []
prompt = ChatPromptTemplate.from_messages(
    [SystemMessage("Be kind {always}."), MessagesPlaceholder(variable_name="history"), ("human", "{input}")]
)


def load(_: object) -> dict[str, list[BaseMessage]]:
    return {"history": history}


chat = (
    RunnablePassthrough.assign(history=RunnableLambda(load) | itemgetter("history"))
    | prompt
    | FakeListChatModel(responses=["Hi"])
    | StrOutputParser()
)
for text in ("Hello", "Bye"):
    history += [HumanMessage(text), AIMessage(chat.invoke({"input": text}))]
